"""What builds and boots the guests of the kernel rig."""
