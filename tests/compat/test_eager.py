from oracle.libtensorflow import check_program


def test_ops():
    check_program("eager_ops")


def test_functions():
    check_program("eager_functions")
