"""Arguments, messages and exit codes. Torch is imported only once the arguments are good."""
