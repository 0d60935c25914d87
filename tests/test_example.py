import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from hetens.datasets import make_churn
from hetens.pool import make_pool

SCRIPT = str(Path(__file__).parents[1] / "examples" / "churn.py")


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*args):
        monkeypatch.setattr(sys, "argv", [SCRIPT, *map(str, args)])
        runpy.run_path(SCRIPT, run_name="__main__")
        return capsys.readouterr()

    return run


@pytest.fixture
def table():
    X, y, _ = make_churn(120, random_state=0)
    return X.assign(Churn=np.where(y, "Yes", "No"))


def rows_of(output):
    rows = re.findall(r"^(\w+) +(\d\.\d+ .*)$", output, flags=re.MULTILINE)
    return {name: [float(cell) for cell in cells.split()] for name, cells in rows}


def test_without_arguments(run):
    output = run().out
    assert re.search(r"contract: .* points on average; 'Monthly'", output)
    assert 0.78 < float(re.search(r"the AUC is put at (\S+)", output)[1]) < 0.9
    rows = rows_of(output)
    assert rows.pop("ensemble")[0] > 0.78
    assert list(rows) == [name for name, _ in make_pool("default")]
    assert sum(row[-1] for row in rows.values()) == pytest.approx(1, abs=1e-3)


def test_telco_as_published(run, shared):
    output = run(shared / "data" / "telco.csv", "Churn", "Yes", "--preset", "fast")
    assert rows_of(output.out)["ensemble"][0] > 0.83
    assert output.err == ""


def test_spreadsheet_export_gives_the_clean_result(run, table, tmp_path):
    table.to_csv(tmp_path / "clean.csv", index=False)
    saved = (
        table.iloc[:, ::-1].rename(columns=lambda name: f"{name.upper()} ").assign(leak=table.Churn)
    )
    text = saved.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    (tmp_path / "saved.csv").write_bytes((text + ";" * 16).encode("utf-8-sig"))
    options = ["--target", "Churn", "--pos-label", "Yes", "--preset", "fast"]
    clean = run(tmp_path / "clean.csv", *options)
    found = run(tmp_path / "saved.csv", *options, "--drop", "leak")
    assert (found.out.lower(), found.err) == (clean.out.lower(), clean.err)
    assert "gives the label away" in run(tmp_path / "saved.csv", *options).err


def test_empty_rows_and_the_case_of_labels_do_not_matter(run, table, tmp_path):
    table.to_csv(tmp_path / "clean.csv", index=False)
    table.loc[::3, "Churn"] = table["Churn"].str.upper() + " "
    lines = table.to_csv(index=False).splitlines()
    lines[40:40] = ["", "," * 14, "  "]
    (tmp_path / "typed.csv").write_text("\n".join(lines))
    clean = run(tmp_path / "clean.csv", "Churn", "Yes", "--preset", "fast")
    assert run(tmp_path / "typed.csv", "churn", "yes", "--preset", "fast") == clean


@pytest.mark.parametrize(
    ("edit", "args", "message"),
    [
        (lambda text: "", ["Churn", "Yes"], "is empty"),
        (lambda text: text.splitlines()[0], ["Churn", "Yes"], "no rows"),
        (lambda text: "Report\n\n" + text, ["Churn", "Yes"], "first line"),
        (lambda text: text + "Total" + "," * 14, ["Churn", "Yes"], "blank.*row 122"),
        (lambda text: text + "2024-01-01,3", ["Churn", "Yes"], "Row 122 has fewer fields"),
        (lambda text: text.replace("North", "Nörth"), ["Churn", "Yes"], "--encoding"),
        (str, ["Left", "Yes"], "--target.*'Left'.*'Churn'"),
        (str, ["region", "North"], "must hold two values"),
        (str, ["Churn"], r"--pos-label.*\['no', 'yes'\]"),
        (str, ["Churn", "Yes", "--drop", "agee"], "--drop.*'agee'"),
    ],
)
def test_bad_input_gets_a_message(run, table, tmp_path, edit, args, message):
    path = tmp_path / "table.csv"
    path.write_bytes(edit(table.to_csv(index=False, lineterminator="\n")).encode("cp1252"))
    with pytest.raises(SystemExit, match=message):
        run(path, *args)


def test_missing_file_gets_a_message(run, tmp_path):
    with pytest.raises(SystemExit, match=r"absent\.csv"):
        run(tmp_path / "absent.csv", "Churn")
