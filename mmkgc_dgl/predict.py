"""`python -m mmkgc_dgl.predict`"""

import sys

from mmkgc_dgl.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
