"""What weftd says when a host is not ready, with the real libibumad on a made-up /sys and /dev."""

import subprocess

import pytest

from harness.manager import write_files
from harness.mounts import with_mounts
from harness.paths import BIN
from harness.process import PATIENCE, clean_environment

SM_DISABLED = 0x400


class Host:
    def __init__(self, folder):
        self.folder = folder
        self.classes = folder / "class"
        self.devices = folder / "dev" / "infiniband"
        self.ports = []

    def add_adapter(self, name, guid, link_layer="InfiniBand", capabilities=0):
        address = f"0000:0000:0000:{guid:04x}"
        device = self.classes / "infiniband" / name
        write_files(device, {"node_type": "1: CA", "node_guid": address, "sys_image_guid": address})
        port = dict.fromkeys(["lid", "lid_mask_count", "sm_lid", "sm_sl"], "0")
        port |= {"state": "2: INIT", "phys_state": "5: LinkUp", "rate": "100 Gb/sec (4X EDR)"}
        port |= {"cap_mask": hex(capabilities), "link_layer": link_layer}
        write_files(device / "ports/1", port)
        write_files(device / "ports/1/gids", {"0": f"fe80:0000:0000:0000:{address}"})
        write_files(device / "ports/1/pkeys", {"0": "0xffff"})
        self.ports.append(name)

    def load_ib_umad(self):
        write_files(self.classes / "infiniband_mad", {"abi_version": "5"})
        for number, name in enumerate(self.ports):
            write_files(self.classes / f"infiniband_mad/umad{number}", {"ibdev": name, "port": "1"})

    def complaint(self, *flags):
        """What a weftd without any privilege says as it gives up."""
        weftd = ["unshare", "--user", str(BIN / "weftd"), "-F", "empty", "-f", "stdout", *flags]
        write_files(self.folder, {"empty": ""})
        done = subprocess.run(
            with_mounts({"/sys/class": self.classes, "/dev": self.devices.parent}, weftd),
            cwd=self.folder,
            env=clean_environment() | {"OSM_CACHE_DIR": str(self.folder)},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 1, done.stderr
        return done.stderr


@pytest.fixture
def host(folder):
    return Host(folder)


def test_each_missing_piece_is_named_with_its_remedy(host):
    assert "no InfiniBand device: load the adapter's driver" in host.complaint()
    host.add_adapter("mlx5_0", 1)
    assert "modprobe ib_umad" in host.complaint()
    host.load_ib_umad()
    assert "/dev/infiniband lacks its device file" in host.complaint()
    write_files(host.devices, {"umad0": ""})
    (host.devices / "umad0").chmod(0)
    assert "Permission denied; run as root" in host.complaint()


def test_unfit_ports_are_listed_and_passed_over(host):
    host.add_adapter("mlx5_0", 1, link_layer="Ethernet")
    host.add_adapter("mlx5_1", 2, capabilities=SM_DISABLED)
    host.add_adapter("mlx5_2", 3)
    (host.classes / "infiniband/mlx5_2/ports/1/lid").unlink()
    said = host.complaint()
    assert "mlx5_0 port 1 (0x0000000000000001): its link layer is Ethernet" in said
    assert "mlx5_1 port 1 (0x0000000000000002): it offers no subnet management interface" in said
    assert "mlx5_2: its entries in /sys/class/infiniband cannot be read" in said

    # The device that it fails to open shows its choice.
    host.add_adapter("smi0", 2)
    host.load_ib_umad()
    assert "cannot open smi0 port 1" in host.complaint()
    assert "cannot open smi0 port 1" in host.complaint("--guid", "2")
    assert "smi0 port 1 (0x0000000000000002): it is not 0x0000000000000009" in host.complaint("-g9")
