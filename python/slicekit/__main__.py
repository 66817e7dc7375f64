import sys

from slicekit._command.main import main

sys.exit(main())
