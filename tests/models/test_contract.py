"""What every model promises."""

import pytest
import torch

from mmkgc_dgl import InputError, fit, load, settings
from mmkgc_dgl.config import TrainingConfig
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.evaluation.ranks import Ranker
from mmkgc_dgl.models import MODELS
from mmkgc_dgl.ops import answer_loss_reference, filtered_ranks_reference, pair_scores
from mmkgc_dgl.ops.scores import exact_scores
from mmkgc_dgl.training.objectives import batch_loss


def options_for(name, small):
    """A model's own defaults, but for the size of the toy graph."""
    if name == "came":
        return {**small, "epochs": 30, "votes": {**small["votes"], "always": True}}
    encoders = {section: small[section] for section in ("text", "molecule")}
    training = {"batch_size": 16, "validate_every": 10}
    return {
        "model": name,
        "epochs": 60 if name == "a-rotate" else 20,
        "embedding": {"width": 32},
        "training": training,
        **encoders,
    }


@pytest.fixture(scope="module", params=MODELS)
def run(request, kg, small, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMKGC_CACHE", str(tmp_path_factory.mktemp("cache")))
        return fit(kg, out=tmp_path_factory.mktemp("run"), **options_for(request.param, small))


def test_learns_the_toy_graph(run):
    assert run.metrics["test"]["mrr"] > 0.8
    uses_features = run.metrics["modalities"] == ["structure", "text", "molecule"]
    assert uses_features == (run.config.model in ("came", "ikrl", "mtakgr", "transae", "rsme"))


@torch.no_grad()
def test_all_scoring_paths_agree(run, kg):
    sizes, scorer = (kg.num_entities, kg.num_relations), run.model.scorer()
    scorer.penalty = None
    queries = Queries.of(kg.triples["test"], *sizes)
    scoring = scorer.query(queries.entities, queries.relations), scorer.candidates, scorer.bias
    exact = exact_scores(*scoring, scorer.similarity)
    torch.testing.assert_close(pair_scores(*scoring, scorer.similarity), exact)

    plain = TrainingConfig(loss="softmax", label_smoothing=0, answer_weighting=0)
    expected_loss = answer_loss_reference(exact, queries.answers, softmax=True).mean()
    torch.testing.assert_close(batch_loss(scorer, queries, plain), expected_loss)

    ranker = Ranker(kg.triples, *sizes)
    known = ranker.known.answers_to(queries.entities, queries.relations)
    bonus = scorer.bonus(queries.entities, queries.relations, scoring[0], True)
    assert (bonus is not None) == (run.config.model == "came")
    exact = exact if bonus is None else bonus.add_to(exact)
    targets = queries.answers.pairs()
    ranks = filtered_ranks_reference(*scoring, *targets, known, scorer.similarity, bonus)
    assert torch.equal(ranker.rank(run.model, "test").ranks, ranks)

    ids = kg.vocabulary.entities["id"].tolist()
    for row in (0, len(queries) - 1, int(queries.relations.argmax())):
        is_inverse, relation = divmod(int(queries.relations[row]), kg.num_relations)
        asked = {"tail" if is_inverse else "head": ids[queries.entities[row]]}
        name = kg.vocabulary.relations[relation]
        found = run.predict(relation=name, **asked, top=85, include_known=True, any_type=True)
        listed = torch.tensor(found.set_index("id")["score"][ids].tolist())
        torch.testing.assert_close(listed, exact[row], atol=1e-4, rtol=1e-5)


def test_reloads_to_the_same_ranks(run):
    assert load(run.folder, "cpu").evaluate() == run.metrics["test"]


@pytest.mark.parametrize("name", ["complex", "a-rotate", "compgcn", "transae"])
def test_resumes_to_the_same_weights(name, kg, small, tmp_path):
    options = options_for(name, small) | {"epochs": 2, "training": {"validate_every": 1}}
    whole = fit(kg, **options)
    fit(kg, **options | {"epochs": 1}, out=tmp_path / "run")
    resumed = fit(kg, epochs=2, out=tmp_path / "run", resume=True)
    assert resumed.history[-1]["loss"] == whole.history[-1]["loss"]
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("name", ["ikrl", "mtakgr", "transae", "rsme"])
def test_multimodal_baselines_need_no_features(name, kg, small):
    run = fit(kg, **options_for(name, small), modalities="structure")
    assert run.metrics["test"]["mrr"] > 0.8


def test_every_model_has_defaults_and_every_preset_a_model():
    assert list(settings.read_yaml(settings._PRESETS / "models.yaml")) == list(MODELS)
    for preset in settings.preset_names():
        assert preset.startswith(settings.resolve(settings.read_preset(preset)).model + "-")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "transe", "modalities": "structure,text"}, "only the structure"),
        ({"model": "transe", "vectors": {"x": {"amine": [1]}}}, "only the structure"),
        ({"model": "transe", "preset": "complex-codex-s"}, "settings for complex"),
        ({"model": "ikrl", "modalities": "text"}, "needs structure"),
        ({"model": "duale", "embedding": {"width": 12}}, "multiple of 8"),
        ({"model": "a-rotate", "training": {"negatives": 0}}, "needs training.negatives"),
        ({"model": "trans-e"}, "choose from came, transe"),
    ],
)
def test_settings_that_do_not_suit_the_model(kg, options, message):
    with pytest.raises(InputError, match=message):
        fit(kg, **options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", MODELS)
def test_learns_on_a_gpu(name, kg, small):
    run = fit(kg, **options_for(name, small) | {"device": "cuda"})
    assert run.metrics["test"]["mrr"] > 0.8


def test_graphsage_can_be_cames_structure_encoder(kg, small, notices):
    options = options_for("came", small) | {"structure": {"steps": 5, "encoder": "graphsage"}}
    assert fit(kg, **options, modalities="structure").metrics["test"]["mrr"] > 0.8
    assert "5 steps of graphsage" in notices.text
