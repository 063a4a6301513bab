import sightbench as sb


def test_colour_and_size_finds_what_pops_out_and_is_blind_to_shape():
    cells = sb.score(
        sb.run("colour_and_size", "search", "burden2025", images=108, workers=1)
    ).tables["cells"]
    accuracy = cells[cells.fewest > 15].groupby("condition").model.mean()
    assert accuracy["digit_popout"] == 1 and accuracy["disc_large"] > 0.9
    assert accuracy["digit_shape"] < 0.6
