from cli.conftest import copy, graph, scratch_folder  # noqa: F401
