"""The packer, the entry point it writes, and the pre-flight check."""
