"""`python -m hubwire` is the hubwire command."""

import os
import sys

from hubwire._ranks.process import EXECUTABLE

os.execv(EXECUTABLE, [EXECUTABLE, *sys.argv[1:]])
