import io

import openpyxl
import pytest

from tests.data.tables import dataset, with_labels, workbook

HOURS = [3, 1, 4, 1.5, 9, 2.6, 5, 3.5]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("who", ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "Ann"], "names"),
        ("PassengerId", [7, 3, 9, 12, 1, 4, 8, 2], "identifier"),
        ("student", range(1, 9), "identifier"),
        ("Roll No.", [101, 102, "A103", 104, 105, 106, 107, 108], "identifier"),
        ("", range(8), "no name"),
        ("seen", ["2024-01-31", "2024-02-01"] * 4, "dates"),
        ("seen", ["31.01.2024", "1 Feb 2024"] * 4, "dates"),
        ("start date", [45301, 45310] * 4, "dates"),
        ("weight", [f"{kg} kg" for kg in (60, 61, 62, 63, 64, 65, 60, 61)], "unit"),
        ("remark", ["late", "late", "ill", *[""] * 5], "empty"),
        ("year", [2024] * 8, "constant"),
        ("school", ["North"] * 8, "constant"),
    ],
)
def test_columns_that_teach_nothing_are_left_out_and_named(tmp_path, name, cells, reason):
    data = dataset(tmp_path, with_labels(**{name: cells}, hours=HOURS))
    assert data.layout.features == ["hours"]
    assert len(data.examples.y) == 8
    assert reason in data.columns_left_out[name or "column 1"]


def test_a_short_count_is_a_feature_and_a_long_one_numbers_rows(tmp_path):
    short = dataset(tmp_path, with_labels(hours=range(1, 9), sleep=HOURS))
    assert short.layout.features == ["hours", "sleep"]
    assert "steps of 1" in short.notes[0]
    long = with_labels(n=range(40), sleep=HOURS * 5)
    assert dataset(tmp_path, long).columns_left_out == {
        "n": "it counts the rows; if it is a feature, name it in --features"
    }
    assert dataset(tmp_path, long, features=["N", "2"]).layout.features == ["n", "sleep"]
    assert dataset(tmp_path, with_labels(hours=range(40))).layout.features == ["hours"]


def test_text_is_one_hot_against_a_baseline(tmp_path):
    data = dataset(tmp_path, with_labels(pet=["dog", "None", "cat", "Dog", "None", "cat", "dog"]))
    assert data.examples.X.to_dict("list") == {
        "pet=dog": [1, 0, 0, 1, 0, 0, 1],
        "pet=None": [0, 1, 0, 0, 1, 0, 0],
    }
    assert "'Dog' took the usual spelling" in data.notes[0]


def test_na_is_missing_unless_among_codes_or_declared_a_category(tmp_path):
    regions = with_labels(region=["Asia", "Asia", "NA", "NA", "Europe", "Europe"])
    assert dataset(tmp_path, regions).rows_left_out == {
        "no value in 'region' (written 'NA')": [4, 5]
    }
    assert "region=NA" in dataset(tmp_path, regions, categorical=["region"]).layout.features
    codes = with_labels(region=["EU", "EU", "NA", "NA"])
    assert dataset(tmp_path, codes).layout.features == ["region=NA"]


def test_numbers_can_be_declared_categories(tmp_path):
    text = with_labels(children=[1, 2, "3+", 1, 2, "3+"])
    assert dataset(tmp_path, text, categorical=["1"]).layout.features == [
        "children=2",
        "children=3+",
    ]


def test_many_copies_of_one_word_do_not_make_numbers_categories(tmp_path):
    with pytest.raises(ValueError, match=r"row 4, .*'absent' .*and 3 more"):
        dataset(tmp_path, with_labels(mark=[61, 75, *["absent"] * 4]))


def test_only_the_chosen_columns_cost_rows(tmp_path):
    text = with_labels(a=[1, "", 5, 7, 2], b=[3, 8, "", 1, "oops"])
    data = dataset(tmp_path, text, features=["a"])
    assert data.rows_left_out == {"no value in 'a'": [3]}
    assert data.examples.X.index.tolist() == [2, 4, 5, 6]


@pytest.mark.parametrize(
    ("columns", "features", "message"),
    [
        ({"hours": HOURS}, ["huors"], "Did you mean 'hours'"),
        ({"hours": HOURS}, ["passed"], "is the target"),
        ({"day": ["2024-01-31", "2024-02-01"]}, ["day"], "holds dates"),
        ({"word": [f"w{i}" for i in range(101)]}, ["word"], "limit is 100 categories"),
        ({"id": [1, 2, 3]}, [], "no column can serve as a feature; not 'id'"),
        ({"a": [1, "", 2, ""]}, [], "fewer than two classes remain"),
    ],
)
def test_unusable_features_are_refused(tmp_path, columns, features, message):
    with pytest.raises(ValueError, match=message):
        dataset(tmp_path, with_labels(**columns), features=features)


def test_the_split_is_seeded_disjoint_and_keeps_each_class_in_training(tmp_path):
    data = dataset(tmp_path, with_labels(hours=HOURS * 5))
    training, test = data.split(0.2, seed=0)
    assert sorted(test.y) == ["no"] * 4 + ["yes"] * 4
    assert sorted([*training.X.index, *test.X.index]) == list(range(2, 42))
    assert data.split(0.2, seed=0)[1].X.equals(test.X)
    assert not data.split(0.2, seed=1)[1].X.equals(test.X)
    assert sorted(data.split(0.999, seed=0)[0].y) == ["no", "yes"]
    for share in (-0.1, 0.001, 1, 20, float("nan")):
        with pytest.raises(ValueError, match="--test-size"):
            data.split(share, seed=0)


def test_summary_rows_are_left_out_but_a_student_called_max_is_not(tmp_path):
    rows = "name,hours,passed\nAnn,1,0\nBob,2,1\nCy,3,0\nMax,4,1\n"
    assert not dataset(tmp_path, rows).rows_left_out
    data = dataset(tmp_path, rows + "\nAverage,2.5,0.5\nMedian,2.5,0.5\nMaximum,4,1\n")
    assert list(data.rows_left_out.values()) == [[7, 8, 9]]


def test_spellings_of_yes_and_no_are_one_category(tmp_path):
    X = dataset(tmp_path, with_labels(tutor=["yes", "Y", "no", "N", "TRUE", "yes"])).examples.X
    assert X.to_dict("list") == {"tutor=yes": [1, 1, 0, 0, 1, 1]}


def test_times_are_no_categories(tmp_path):
    data = dataset(tmp_path, with_labels(hours=HOURS, start=["1:30", "12:05"] * 4))
    assert "times" in data.columns_left_out["start"]


def test_hundreds_beside_padded_thousands_are_in_doubt(tmp_path):
    with pytest.raises(ValueError, match="--decimal"):
        dataset(tmp_path, with_labels(minutes=["500", "1.000", "1.500", "2.250"]))


def test_a_workbooks_per_cent_format_is_a_unit(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=[["share", "passed"], [0.07, 0], [1, 1]])))
    for cell in book.active["A"]:
        cell.number_format = "0%"
    book.save(file := io.BytesIO())
    data = dataset(tmp_path, file.getvalue())
    assert (data.layout.encodings[0].unit, data.examples.X["share"].tolist()) == ("%", [0.07, 1])
