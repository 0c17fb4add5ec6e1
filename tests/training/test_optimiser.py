import copy

import pytest
import torch

from mmkgc_dgl.training import optimiser


@pytest.mark.parametrize("large_model", [1, 10**9])
@pytest.mark.parametrize("rule", [torch.optim.Adam, torch.optim.Adagrad])
def test_takes_the_steps_of_torchs_own(monkeypatch, large_model, rule):
    monkeypatch.setattr(optimiser, "_LARGE_MODEL", large_model)
    model, x = torch.nn.Linear(4, 4), torch.randn(8, 4)
    twin = copy.deepcopy(model)
    ours, theirs = (
        optimiser.Optimiser(model, rule.__name__.lower()),
        rule(twin.parameters(), lr=0.1),
    )
    ours.learning_rate.fill_(0.1)
    for _ in range(5):
        ours.minimise(model(model(x)).square().mean())  # each weight is used twice
        theirs.zero_grad()
        twin(twin(x)).square().mean().backward()
        theirs.step()
    model(x).sum().backward()  # a backward pass of the user's own moves nothing
    torch.testing.assert_close(model.state_dict(), twin.state_dict())
