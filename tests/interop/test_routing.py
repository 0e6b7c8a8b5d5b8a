"""Each engine on ibsim, with ibdmchk as the judge of Weft's proof."""

import subprocess

import pytest

import topogen

FABRICS = {
    "tree": lambda: topogen.fat_tree_3(4, 4),
    "ring": lambda: topogen.torus([7], 1),
    "torus": lambda: topogen.torus([5, 4], 1),
    "line": lambda: topogen.torus([2, 2, 2], 1),
    "random": lambda: topogen.random_regular(16, 3, 1, seed=1),
}
LOOP = "installed only because of allow_credit_loops"


def route(start_fabric, fabric, engine, *flags, options=""):
    """Brings a fabric up with one engine, and has the manager write its dumps."""
    fabric = start_fabric(FABRICS[fabric]())
    flags = ("--once", "-D", "0x43", "-R", f"{engine},no_fallback", *flags)
    manager = fabric.weftd(*flags, files={"opensm.conf": options})
    assert manager.wait() == 0
    return fabric, manager, fabric.wait_routed()


@pytest.mark.parametrize(
    "engine, fabric, has_loop",
    [
        *((engine, "tree", False) for engine in ("ftree", "updn", "dnup", "minhop", "sssp")),
        *((engine, "random", False) for engine in ("updn", "nue", "auto")),
        *((engine, "ring", True) for engine in ("minhop", "sssp", "dor")),
        ("dor", "line", False),
        *((engine, "random", True) for engine in ("minhop", "dnup")),
    ],
)
def test_ibdmchk_agrees_with_the_proof_on_one_vl(start_fabric, engine, fabric, has_loop):
    fabric, manager, survey = route(start_fabric, fabric, engine, options="allow_credit_loops TRUE")
    assert (LOOP in manager.log()) == has_loop
    assert fabric.has_credit_loop(survey) == has_loop


@pytest.mark.parametrize("fabric", ["random", "ring", "torus"])
def test_dnup_has_no_loop_on_a_flat_fabric_unless_loops_are_allowed(start_fabric, fabric):
    fabric, _, survey = route(start_fabric, fabric, "dnup")
    assert not fabric.has_credit_loop(survey)


@pytest.mark.parametrize("engine", ["dfsssp", "lash", "nue", "auto"])
def test_an_engine_with_vls_needs_them_and_has_no_loop(start_fabric, engine):
    fabric = start_fabric(FABRICS["ring"]())
    fabric.weftd("-Q", "-R", f"{engine},no_fallback", "--nue_max_num_vls", "4").wait_for_log(
        "SUBNET UP"
    )
    survey = fabric.wait_routed()
    assert fabric.has_credit_loop(survey)
    assert not fabric.has_credit_loop(survey, lanes=True)


@pytest.mark.parametrize("engine", ["dfsssp", "auto"])
def test_ibdmchk_reads_the_dumps(start_fabric, engine):
    _, manager, _ = route(start_fabric, "torus", engine, "-Q")
    files = "-s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs"
    files += " -c weft-path-sl.dump -d weft-sl2vl.dump"
    done = subprocess.run(
        ["ibdmchk", *files.split()], cwd=manager.folder, capture_output=True, text=True
    )
    assert "Scanned:380 CA to CA paths" in done.stdout and "no credit loops found" in done.stdout


@pytest.mark.parametrize("writer, reader", [("opensm", "weftd"), ("weftd", "opensm")])
def test_the_file_engine_installs_the_other_managers_dump(start_fabric, writer, reader):
    def tables(program, *flags):
        fabric = start_fabric(FABRICS["tree"]())
        manager = getattr(fabric, program)("--once", "-D", "0x43", *flags)
        assert manager.wait() == 0
        survey = fabric.survey()
        hosts = survey.hosts
        routes = {
            (switch.name, str(host)): switch.table[host.lid]
            for switch in survey.switches
            for host in hosts
        }
        return routes, manager.folder / "opensm-lfts.dump"

    written, dump = tables(writer, "-R", "updn")
    assert tables(reader, "-R", "file,no_fallback", "-U", str(dump))[0] == written
