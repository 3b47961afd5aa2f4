"""The options of each verb, with their help. They import no compiled library, so that `--help` is quick."""
