from mmkgc_dgl.cli.tables import tab_separated


def test_a_label_is_no_formula_and_a_score_stays_a_number():
    text = tab_separated(["compound", "score"], [{"compound": "=1+1", "score": -2.5}])
    assert text.splitlines() == ["compound\tscore", "'=1+1\t-2.5"]
