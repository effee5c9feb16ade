#!python
"""The wheel's `tufa` command. It hands over to the real one, without waiting to import numpy."""

import os
import signal
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("tufa")
if not package or not package.origin:
    sys.exit("tufa: the Python package that holds this command is not installed")
signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited
program = os.path.join(os.path.dirname(package.origin), "bin/tufa")
os.execv(program, [program, *sys.argv[1:]])
