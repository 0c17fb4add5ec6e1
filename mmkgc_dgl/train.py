"""`python -m mmkgc_dgl.train`"""

import sys

from mmkgc_dgl.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
