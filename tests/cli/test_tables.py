"""Tables as people save them all give the clean file's results."""

import gzip
import json
import os
from pathlib import Path

import numpy as np
import pytest

from oracle.cli import assert_fails, tufa
from oracle.tables import column, rows_of, scored

CLEAN = "id,trip_miles,zip,count\n007,1.5,01234,3\n008,2250.25,Zoë,-4\n009,-0.125,NA,50\n"
RESULTS = 'id,m:0,z:0,n:0\n007,-1.5,01234,3\n008,-2250.25,"Zoë",-4\n009,0.125,NA,50\n'
RECORDS = [
    {"id": "007", "trip_miles": 1.5, "zip": "01234", "count": 3},
    {"id": "008", "trip_miles": 2250.25, "zip": "Zoë", "count": -4},
    {"id": "009", "trip_miles": -0.125, "zip": "NA", "count": 50},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
PRETTY = json.dumps(RECORDS, ensure_ascii=False, indent=2)
COLUMNS = {key: [record[key] for record in RECORDS] for key in RECORDS[0]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def run(graph):
    """The words that score a table with a float, a string and an integer."""
    inputs = {"trip_miles": ("FLOAT", [-1]), "zip": ("STRING", [-1, 1]), "count": ("INT32", [-1])}
    nodes = ("m", "Neg", "trip_miles"), ("z", "Identity", "zip"), ("n", "Identity", "count")
    return ["run", graph(inputs, *nodes), "--fetch=m:0", "--fetch=z:0", "--fetch=n:0", "--inputs"]


def save(content, name="t.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def renamed(text):
    return text.replace("trip_miles", " Trip Miles").replace("zip", "ZIP ").replace("id", "Id")


ANY_TEXT = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16, no mark": lambda text: text.encode("utf-16-le"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": lambda text: text.rstrip(),
    "case and spaces": renamed,
    "title": lambda text: "Trips, by month\nExported 2024\n\n" + text,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "all at once": lambda text: gzip.compress(
        ("Trips\n\n" + renamed(text)).replace("\n", "\r\n\r\n").encode("utf-16")
    ),
}
TEXTS = {
    "t.csv": CLEAN,
    "tabs.txt": CLEAN.replace(",", "\t"),
    "semicolons.csv": EUROPEAN,
    "t.jsonl": LINES,
    "t.json": PRETTY,
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("variant", ANY_TEXT)
def test_saved_in_any_way(run, name, variant):
    content = ANY_TEXT[variant](TEXTS[name])
    assert tufa(*run, save(content, name), "--keep", "id").stdout == RESULTS


OTHER_FORMS = {
    "bars.csv": CLEAN.replace(",", "|"),
    "sep.csv": "sep=;\r\n" + EUROPEAN,
    "padded_title.csv": "Trips,,,\n,,,\n" + CLEAN + ",,,\n",
    "last_commas.csv": CLEAN.replace("\n", ",\n"),
    "spaced.csv": CLEAN.replace(",", ", "),
    "quoted.csv": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "thousands.csv": CLEAN.replace("2250.25", '"2,250.25"'),
    "european_thousands.csv": EUROPEAN.replace("2250", "2.250"),
    "spaced_thousands.csv": EUROPEAN.replace("2250", "2\u00a0250"),
    "quoted_commas.csv": CLEAN.replace("1.5", '"1,5"')
    .replace("2250.25", '"2250,25"')
    .replace("-0.125", '"-0,125"'),
    "whole_floats.csv": CLEAN.replace(",3\n", ",3.0\n").replace(",50", ",5e1"),
    "extra.csv": "".join(f'"a, ""b""\nc",5" nail,{line}\n' for line in CLEAN.split()),
    "tabs.json": json.dumps(RECORDS, indent="\t"),
    "one_line.json": json.dumps(RECORDS),
    "lines.json": LINES,
    "stream.json": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "instances.json": json.dumps({"signature_name": "x", "instances": RECORDS}),
    "columns.json": json.dumps(COLUMNS),
    "inputs.json": json.dumps({"inputs": COLUMNS}),
    "pandas.json": json.dumps({key: dict(enumerate(values)) for key, values in COLUMNS.items()}),
    "decimal_commas.jsonl": "\n".join(
        json.dumps(r | {"trip_miles": str(r["trip_miles"]).replace(".", ",")}) for r in RECORDS
    ),
    "any_order.jsonl": "\n".join(
        json.dumps({"more": {"a": [1, "]"]}} | dict(sorted(r.items(), reverse=i % 2)))
        for i, r in enumerate(RECORDS)
    ),
    "no_extension": LINES,
}


@pytest.mark.parametrize("name", OTHER_FORMS)
def test_other_forms(run, name):
    assert tufa(*run, save(OTHER_FORMS[name], name), "--keep", "id").stdout == RESULTS


@pytest.mark.parametrize("content", [CLEAN.encode(), LINES.encode(), gzip.compress(CLEAN.encode())])
def test_standard_input(run, content):
    with open(save(content), "rb") as source:
        assert tufa(*run, "-", "--keep", "id", stdin=source).stdout == RESULTS


def test_folder_of_tables_each_with_its_own_layout(run):
    Path("parts").mkdir()
    contents = {"0.csv": CLEAN, "1.csv": "", "2.jsonl": LINES, "part-3": EUROPEAN, "README.md": "x"}
    for name, content in (contents | {".4.csv": CLEAN, "_SUCCESS": ""}).items():
        save(content, f"parts/{name}")
    done = tufa(*run, "parts", "--keep", "id")
    assert done.stdout == RESULTS + 2 * RESULTS.partition("\n")[2]
    assert "left out parts/README.md and 1 more" in done.stderr


def test_later_files_follow_the_first_ones_order(copy):
    contents = ["a,b,c\n1,2,3\n", "C,a,b\n3,1,2\n", '{"b": 2, "c": 3, "a": 1}', "1,2,3\n"]
    paths = [save(content, f"part-{i}") for i, content in enumerate(contents)]
    tufa("run", copy([-1, 3]), "--output=y.npy", "--inputs", *paths)
    assert np.load("y.npy").tolist() == [[1, 2, 3]] * 4


def test_choices_are_told(run):
    assert not tufa(*run, save(CLEAN)).stderr
    told = tufa(*run, save(("Trips\n" + EUROPEAN).encode("latin-1"))).stderr
    assert "1 line above" in told and "decimal comma" in told and "line 4: it is not UTF-8" in told


def test_map(run):
    save(CLEAN.replace("trip_miles", "Distance").replace("zip", "code"))
    assert_fails(*run, "t.csv", saying=['"trip_miles:0"', '"zip:0"', '"Distance"', "--map"])
    for flags in (
        ["--map", "trip_miles=distance", "--map", "zip=code"],
        ["--map", "trip_miles=Distance,zip=3"],
        ["--map", "Distance=trip_miles,code=zip"],
    ):
        assert tufa(*run, "t.csv", "--keep", "id", *flags).stdout == RESULTS
    assert_fails(*run, "t.csv", "--map", "a=b", saying=['no "a"', "trip_miles"])


@pytest.mark.parametrize(
    "content, saying, flags, miles",
    [
        (
            "trip_miles;zip;count\n1,234;a;1\n",
            ["1234 with", "1.234 with"],
            "--decimal=comma",
            1.234,
        ),
        ("trip_miles;zip;count\n1.234;a;1\n", ["1234 with", "1.234 with"], "--decimal=comma", 1234),
        ('trip_miles,zip,count\n"1,234",a,1\n', ["--decimal"], "--decimal=point", 1234),
        (
            "Trip Miles,zip,count,TRIP-MILES\n1,a,1,2\n",
            ["Trip M", "TRIP-M"],
            "--map=trip_miles=4",
            2,
        ),
        ("trip_miles,zip,zip,count\n1,a,b,1\n", ["column 2", "column 3"], "--map=zip=2", 1),
    ],
)
def test_two_readings_are_refused_with_both_named(run, content, saying, flags, miles):
    assert_fails(*run, save(content), saying=saying)
    assert column(scored(*run[1:], "t.csv", flags), "m:0") == [-miles]


@pytest.mark.parametrize(
    "row, saying",
    [
        ("1,abc,z,1", ['column 2 ("trip_miles")', '"abc" is not a number']),
        ("1,0x10,z,1", ["not a number"]),
        ("1,1e39,z,1", ["too large for float32"]),
        ('1,"1,5",z,1', ["decimal point"]),
        ("1,,z,1", ["column 2", "missing", "--fill"]),
        ("1,N/A,z,1", ['missing ("N/A")']),
        ("1,1,z,1.5", ['column 4 ("count")', "not a whole number"]),
        ("1,1,z,1.234", ["not a whole number"]),
        ("1,1,z,2147483648", ["out of range for int32"]),
        ("1,1,z", ["3 cells", "header has 4"]),
        ("1,1,a,b,1", ["5 cells", "quotes"]),
        ('1,1,"a"b,1', ["column 3", "closing quote"]),
        ('1,1,"a,1', ["quote is never closed"]),
        ('1,1,z,"[1,[2]]"', ["column 4", "differ in length or depth"]),
    ],
)
def test_bad_row_is_named(run, row, saying):
    save(CLEAN.replace("Zoë", '"two\nlines"') + f"\n{row}\n")
    assert_fails(*run, "t.csv", "--output", "out.csv", saying=["t.csv: line 7", *saying])
    assert sorted(path.name for path in Path().iterdir()) == ["graph.pbtxt", "t.csv"]


@pytest.mark.parametrize(
    "row, saying",
    [
        ('{"trip_miles": "x", "zip": "", "count": 1}', ['"trip_miles": "x" is not a number']),
        ('{"trip_miles": null, "zip": "", "count": 1}', ["missing"]),
        ('{"zip": "", "count": 1}', ['"trip_miles"', "missing"]),
        ('{"trip_miles": [1, 2], "zip": "", "count": 1}', ["2 values"]),
        ('{"trip_miles": 1, "trip_miles": 2}', ["twice"]),
        ("{'trip_miles': 1}", ["double quotes"]),
        ('{"trip_miles": 1 "zip": ""}', ["a comma"]),
        ('{"trip_miles": 1, "zip": "\\q"}', ["escape"]),
        ('{"trip_miles": 1, "zip": "', ["never closed"]),
        ("[1, 2]", ["not a JSON object"]),
    ],
)
def test_bad_json_row_is_named(run, row, saying):
    assert_fails(*run, save(LINES + row + "\n" + LINES, "t.jsonl"), saying=["line 4", *saying])


MANY = 100_000  # values, which go past the part of a file that shows its form


@pytest.mark.parametrize(
    "first",
    [{"instances": [1.5] * MANY}, {"x": [1.5] * MANY}, {"inputs": {"x": [1.5] * MANY}, "a": [1]}],
    ids=["list", "columns", "wrapped columns"],
)
def test_nothing_after_a_long_json_value_is_lost(copy, first):
    words = ["run", copy([-1]), "--output=y.npy", "--inputs"]
    text = json.dumps(first, indent=0)
    tufa(*words, save(text, "t.json"))
    assert np.load("y.npy").size == MANY
    assert_fails(*words, save(f"{text}\n{text}", "t.json"), saying=["more follows"])
    assert_fails(*words, save(text[:-1], "t.json"), saying=["t.json", "JSON"])


@pytest.mark.parametrize("name", ["-", "t", "t.json", "t.jsonl"])
@pytest.mark.parametrize("size", [(256 << 10) - 1, 256 << 10, 600 << 10])
def test_lines_of_long_lists_are_rows(copy, name, size):
    """The first two sizes end the first line where the part that shows a file's form ends."""
    lines = "".join(f"[{i}," + f"{i}]".rjust(size - 3) + "\n" for i in range(3))
    rows = scored(
        copy([-1, -1]), "--inputs", name if name == "-" else save(lines, name), input=lines
    )
    assert column(rows, "y:0_0") == column(rows, "y:0_1") == [0, 1, 2]


def test_a_row_costs_what_it_has_and_not_what_the_first_had(copy):
    """Clearing each row's 100,000 cells would take a minute."""
    first = json.dumps({f"k{i}": 0 for i in range(MANY)} | {"x": 1})
    table = save(first + '\n{}\n{"x":2}' * 5 * MANY, "t.jsonl")
    before = os.times().children_user
    tufa("run", copy([-1]), "--inputs", table, "--fill=7", "--output=y.npy")
    assert np.load("y.npy").tolist() == [1] + [7, 2] * 5 * MANY
    assert os.times().children_user - before < 20


def test_a_quote_that_may_have_joined_rows_is_told(run):
    rows = 'trip_miles\tzip\tcount\n1\tZoë\t1\n2\t"big\t2\n3\tb\t3\n4\t5"\t4\n'
    told = tufa(*run, save(rows.encode("latin-1"), "t.tsv")).stderr
    assert "t.tsv: line 3: a quote joins lines" in told and "not UTF-8" in told
    assert not tufa(*run, save(CLEAN.replace("Zoë", '"two\nlines"'))).stderr


def test_a_wrapped_column_may_follow_a_long_one(copy):
    text = json.dumps({"inputs": {"other": [1.5] * MANY, "x": [2.5] * MANY}})
    tufa("run", copy([-1]), "--output=y.npy", "--inputs", save(text, "t.json"))
    assert np.load("y.npy").tolist() == [2.5] * MANY


def test_a_row_of_columns_does_not_repeat_their_names(copy):
    """Or a long name and many rows would fill the memory."""
    table = save(json.dumps({"x": [1, "ten"], "a" * 999: [2, 3]}), "t.json")
    tufa("run", copy([-1]), "--inputs", table, "--on-error=skip", "--rejects=r.csv")
    assert column(rows_of(Path("r.csv").read_text()), "row", str) == ['["ten",3]']


def test_json_rows_are_no_title(copy):
    words = [copy([-1]), "--inputs"]
    assert column(scored(*words, save("Title\n1\n2\n[3]\n", "t.jsonl")), "y:0") == [1, 2, 3]
    assert_fails("run", *words, save('x": 1}\n{"x": 2}\n', "t.jsonl"), saying=["line 1"])


def test_keyed_columns_are_in_one_order(copy):
    save(json.dumps({"a": {0: 1, 1: 2}, "b": {1: 4, 0: 3}}), "t.json")
    words = ["run", copy([-1, 2]), "--inputs=t.json", "--map=x=a,b"]
    assert_fails(*words, saying=['"b" has row "1" where "a" has row "0"'])


def test_fill(run):
    save("trip_miles,zip,count\n,,NA\nnan,x,\n")
    rows = scored(*run[1:], "t.csv", "--fill", "7")
    assert [list(row.values()) for row in rows] == [["-7", "", "7"], ["-7", "x", "7"]]
    rows = scored(*run[1:], "t.csv", "--fill=count=1", "--fill=nan", "--fill=zip=none")
    assert list(rows[0].values()) == ["nan", "none", "1"]
    assert_fails(*run, "t.csv", "--fill=count=0.5", saying=["--fill count=0.5", "whole"])


@pytest.mark.parametrize(
    "dtype, cells, expected",
    [
        ("BOOL", "TRUE false Yes no 1 0.0", "true false true false true false"),
        ("FLOAT", "True +1 .5 5. 1E3 -inf −2", "1 1 0.5 5 1000 -inf -2"),
        ("INT64", "9007199254740993 9007199254740993.00 -007", "9007199254740993 " * 2 + "-7"),
        ("UINT64", "18446744073709551615", "18446744073709551615"),
        ("DOUBLE", "0.1 1.7976931348623157e308", "0.1 1.7976931348623157e+308"),
        ("HALF", "0.5 65504", "0.5 65504"),
    ],
)
def test_dtypes(copy, dtype, cells, expected):
    rows = scored(copy([-1], dtype), "--inputs", save("x\n" + cells.replace(" ", "\n")))
    assert column(rows, "y:0", str) == expected.split()


@pytest.mark.parametrize(
    "dtype, cell",
    [("BOOL", 2), ("UINT8", 256), ("UINT64", -1), ("INT64", 2**63), ("INT64", "1.23457E+17")],
)
def test_numbers_that_do_not_fit(copy, dtype, cell):
    assert_fails("run", copy([-1], dtype), "--inputs", save(f"x\n{cell}"), saying=["line 2", cell])


MATRIX = [[1.5, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    "content, words",
    [
        ("1.5,2,3\n4,5,6\n", "--input x=t"),
        ("1.5,2,3\n4,5,6\n", "--inputs t"),
        ("a,b,c\n1.5,2,3\n4,5,6\n", "--input t"),
        ("a,b,c\n1.5,2,3\n4,5,6\n", "--inputs t"),
        ("x,y,z\n1.5,2,3\n4,5,6\n", "--input x=t"),
        ("Title,,\n\na,b,c\n1.5,2,3\n4,5,6\n", "--input x=t"),
        ("2024\na,b,c\n1.5,2,3\n4,5,6\n", "--input x=t"),
        ("Title\n1.5,2,3\n4,5,6\n", "--input x=t"),
        ("Exported,2024,\na,b,c\n1.5,2,3\n4,5,6\n", "--input x=t"),
        ("No,Na,Mg\n1.5,2,3\n4,5,6\n", "--inputs t"),
        ("1st,2nd,3rd\n1.5,2,3\n4,5,6\n", "--inputs t"),
        ("1.5,2,3,w\n4,5,6,x\n", "--inputs t --map x=1,2,3"),
        (",0,1,2\n0,1.5,2,3\n1,4,5,6\n", "--input x=t"),
        ("0,1,2\n1.5,2,3\n4,5,6\n", "--input x=t --header yes"),
        (",,note\n2019,2020,2021\n1.5,2,3\n4,5,6\n", "--input x=t --header yes"),
        ("1,5;2;3\n4;5;6\n", "--input x=t"),
        ("# a b c\n 1.5e0  2 3 \n4 5 6\n", "--input x=t"),
        ("x_2,other,X_0,x[1]\n3,a,1.5,2\n6,b,4,5\n", "--inputs t"),
        ("c,b,a,d\n3,2,1.5,0\n6,5,4,0\n", "--inputs t --map x=a,b,c"),
        ('x,other\n"[1.5, 2, 3]",a\n"[4,5,6]",b\n', "--inputs t"),
        ("[[1.5, 2, 3], [4, 5, 6]]", "--input x=t"),
        ("[1.5, 2, 3]\n[4, 5, 6]", "--inputs t"),
        ('{"instances": [[1.5, 2, 3], [4, 5, 6]]}', "--inputs t"),
        ('{"x": [[1.5, 2, 3], [4, 5, 6]]}', "--inputs t"),
        ('[{"x": [1.5, 2, 3]}, {"x": [4, 5, 6]}]', "--inputs t"),
    ],
)
@pytest.mark.parametrize("shape", [[-1, 3], [2, 3], [1, 3], [3]])
def test_table_as_one_tensor(copy, shape, content, words):
    save(content, "t")
    tufa("run", copy(shape), *words.split(), "--output", "y.npy")
    assert np.load("y.npy").tolist() == MATRIX


@pytest.mark.parametrize("shape", [[-1, 2, 3], [1, -1, 3], [-1, -1, 3]])
def test_table_as_one_row(copy, shape):
    tufa("run", copy(shape), "--input", save("1.5,2,3\n4,5,6\n"), "--output", "y.npy")
    assert np.load("y.npy").tolist() == [MATRIX]


def test_table_that_does_not_fit(copy):
    model = copy([-1, 2])
    assert_fails("run", model, "--input", save("id,a,b\n7,1,2\n"), saying=["3 columns", "--keep"])
    assert scored(model, "--input", "t.csv", "--keep", "id") == [
        {"id": "7", "y:0_0": "1", "y:0_1": "2"}
    ]
    for doubtful in "0,1\n.5,2\n", "2019,2020\n5,2\n", "1,2\n.5,.25\n":
        assert_fails("run", model, "--input", save(doubtful), saying=["header", "row of data"])
    assert_fails("run", model, "--input", save("1,q\n3,4\n"), saying=["line 1: column 2"])


def test_short_first_row_is_no_title(copy):
    assert_fails(
        "run", copy([-1, 2]), "--input", save("1\n3,4\n5,6\n"), saying=["line 1", "1 cell"]
    )


def test_first_rows_with_units_are_no_title(copy):
    save("a,b\n$1,2kg\n$3,4kg\n5,6\n")
    assert_fails("run", copy([-1, 2]), "--input=t.csv", saying=["line 2", '"$1" is not a number'])


def test_cell_with_an_inputs_name_is_no_header(copy):
    words = [copy([-1], "STRING"), "--inputs", save("id,review\n1,good\n2,X\n3,fine\n")]
    assert_fails("run", *words, saying=['the columns are "id", "review"'])
    rows = scored(words[0], "--input", "x=" + save("1,good\n2,x\n3,fine\n"), "--keep=1")
    assert column(rows, "y:0", str) == ["good", "x", "fine"]


def test_tables_side_by_side(graph):
    model = graph({"a": ("FLOAT", [-1]), "b": ("FLOAT", [-1])}, ("y", "Sub", "a", "b"))
    words = [model, "--input", "a=" + save("5\n7\n"), "--input"]
    assert column(scored(*words, "b=" + save("[1, 2]", "b.json")), "y:0") == [4, 5]
    np.save("b.npy", [2, 2])
    assert column(scored(*words, "b=b.npy"), "y:0") == [3, 5]
    assert_fails("run", *words, "b=" + save("1", "b.csv"), saying=["b.csv has fewer rows"])


def test_lines_of_text(copy):
    rows = scored(copy([-1], "STRING"), "--inputs", save('a, "b\n\n c\n', "t.txt"), "--as", "lines")
    assert column(rows, "y:0", str) == ['a, "b', " c"]


def test_rows_of_different_shapes(copy):
    rows = [[1], [2, 3], [4, 5], [], [6]]
    words = ["run", copy([-1, -1]), "--inputs", save("\n".join(map(str, rows)), "t.jsonl")]
    lines = tufa(*words, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["y:0"] for line in lines] == rows
    assert_fails(*words, saying=["[1] for one row and [2]", "jsonl"])


def test_long_records_cross_every_buffer(copy):
    cells = ['"😀\n' * count for count in (1, 70_000, 3, 200_000, 2)]
    content = "x\n" + "".join('"' + cell.replace('"', '""') + '"\n' for cell in cells)
    words = ["--inputs", save(content.encode("utf-16")), "--format", "jsonl"]
    lines = tufa("run", copy([-1], "STRING"), *words).stdout.splitlines()
    assert [json.loads(line)["y:0"] for line in lines] == cells


@pytest.mark.parametrize(
    "name, content, saying",
    [
        ("t.csv", b"", ["no rows"]),
        ("t.csv", b"trip_miles,zip,count\n\n", ["no rows"]),
        ("t.json", b"[]", ["no rows"]),
        ("t.json", PRETTY.encode()[:-30], ["cut short"]),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-9], ["cut short"]),
        ("t.csv", CLEAN.encode("utf-32"), ["UTF-32"]),
        ("t.parquet", b"PAR1\x15\x04\x15", ["Parquet", "to_csv"]),
        ("t.csv", b"PK\3\4" + bytes(26) + b"[Content_Types].xml", ["spreadsheet", "Save As"]),
        ("t.xlsx", b"PK\3\4" + bytes(26) + b"xl/workbook.xml", ["spreadsheet", "Save As"]),
        ("t.csv.zst", b"\x28\xb5\x2f\xfd", ["zstdcat"]),
        ("t.bin", bytes(range(256)), ["not text"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_cannot_be_read(run, name, content, saying):
    assert_fails(*run, save(content, name), saying=[name, *saying])
