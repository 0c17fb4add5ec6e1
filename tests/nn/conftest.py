import pytest

from mmkgc_dgl import dgl_import
from mmkgc_dgl.nn import aggregation


@pytest.fixture(params=["dgl", "torch"])
def _either_route(request, monkeypatch):
    """The route for devices that DGL serves, or that for all others; three pairs to a block."""
    monkeypatch.setattr(dgl_import, "dgl_serves", lambda device: request.param == "dgl")
    monkeypatch.setitem(aggregation._PAIRS_AT_ONCE, "cpu", 3)
