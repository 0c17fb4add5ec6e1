"""`python -m mmkgc_dgl.study`"""

import sys

from mmkgc_dgl.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["study", *sys.argv[1:]]))
