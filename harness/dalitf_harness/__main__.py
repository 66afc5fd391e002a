import sys

from dalitf_harness.cli import main

sys.exit(main())
