"""`python -m mmkgc_dgl.evaluate`"""

import sys

from mmkgc_dgl.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
