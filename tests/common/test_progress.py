from sddr_chains.common.progress import with_progress


def test_the_bar_stays_out_of_logs_unless_asked_for(capsys):
    assert list(with_progress(range(3), "runs", show=False)) == [0, 1, 2]
    assert not capsys.readouterr().err
    assert list(with_progress(range(3), "runs", show=True)) == [0, 1, 2]
    assert "runs" in capsys.readouterr().err
