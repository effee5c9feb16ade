"""String ops."""

import sys
import unicodedata

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check, check_function, check_refused, random_array
from oracle.graphs import run_graph


def strings(values):
    encode = np.vectorize(lambda s: s.encode() if isinstance(s, str) else s, otypes=[object])
    return encode(np.array(values, object))


TEXT = strings(
    [
        ["", " Hello,  World! ", "a\tb\nc\x0bd\r\n", "ÀÉ îõ ß 日本語 😀"],
        ["a,b,,c,", ",", "aaa", "x_1-2.3 <br /> it's"],
    ]
)
MALFORMED = strings(
    [b"a\xe2\x82z", b"\xf0\x9f\x98", b"\xc0\x80\xed\xa0\x80\xf4\x90\x80\x80", b"\x80A\x01\0B"]
)
NONE = strings([])
EVERY_LENGTH = strings([random_array([n], "uint8", 0, 255).tobytes() for n in range(260)])


@pytest.mark.parametrize("x", [EVERY_LENGTH, TEXT, NONE])
def test_hash_buckets(x):
    check("StringToHashBucket", string_tensor=x, num_buckets=2**63 - 1)
    check("StringToHashBucketFast", input=x, num_buckets=1000003)
    check("StringToHashBucketStrong", input=x, num_buckets=2**62, key=[-1, 2**40])


@pytest.mark.parametrize(
    "data",
    [EVERY_LENGTH, TEXT, TEXT[:, :1], NONE, random_array([3, 2, 9], "float32")],
)
def test_fingerprint(data):
    check("Fingerprint", data=data, method="farmhash64")


def test_hashing_refusals():
    check_refused("Fingerprint", data=TEXT, method="md5", match="farmhash64")
    check_refused("StringToHashBucketStrong", input=TEXT, num_buckets=3, key=[1], match="key")


@pytest.mark.parametrize(
    "dtype",
    "int8 uint16 int32 int64 uint64 bool float16 bfloat16 float32 float64 complex64".split(),
)
def test_as_string_dtypes(dtype):
    check("AsString", input=random_array([2, 3], dtype))


@pytest.mark.parametrize("fill", ["", " ", "+", "-", "0", "#"])
def test_as_string_styles(fill):
    reals = np.float32([0, -0.0, 1.5, -1e-7, 3e20, np.nan, np.inf])
    check("AsString", input=np.int64([0, -7, 2**63 - 1, -(2**63)]), fill=fill)
    check("AsString", input=np.int32([0, -7, 123456]), width=5, fill=fill)
    check("AsString", input=reals, width=9, precision=2, fill=fill)
    check("AsString", input=reals, scientific=True, fill=fill)
    check("AsString", input=reals, shortest=True, precision=3, fill=fill)
    check("AsString", input=TEXT, width=6, precision=4, fill=fill)


def test_as_string_refusals():
    check_refused("AsString", input=np.int32([1]), precision=2, match="precision")
    check_refused("AsString", input=np.float32([1]), fill="n", match="fill")
    check_refused("AsString", input=np.float32([1]), scientific=True, shortest=True, match="both")


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "uint32", "uint64"])
def test_string_to_number(dtype):
    good = ["0", "+1", " 12\n", "2147483647"]
    if dtype.startswith("float"):
        good += ["-.5", "1.", "1e-3", "1e999", "-Infinity", "NaN", "0x1.8p1", "0." + "1" * 60]
    check("StringToNumber", string_tensor=strings(good), out_type=dtype, rtol=0, atol=0)


@pytest.mark.parametrize(
    "text, dtype",
    [
        ("", "float32"),
        ("1f", "float32"),
        ("1.0", "int32"),
        ("2147483648", "int32"),
        ("-1", "uint32"),
    ],
)
def test_string_to_number_refusals(text, dtype):
    check_refused("StringToNumber", string_tensor=strings([text]), out_type=dtype, match="valid")


def test_string_join():
    check("StringJoin", inputs=[strings("<"), TEXT, TEXT[::-1]], separator="--")
    check("StringJoin", inputs=[TEXT])
    check("StringJoin", inputs=[NONE, strings("a")])
    check_refused("StringJoin", inputs=[TEXT, TEXT[0]])


@pytest.mark.parametrize("axes", [0, -1, [0, 2], [2, 0], [1, 2, 0], []])
def test_reduce_join(axes):
    x = TEXT.reshape(2, 2, 2)
    check("ReduceJoin", inputs=x, reduction_indices=np.int32(axes), separator="|")
    check("ReduceJoin", inputs=x[:, :, :0], reduction_indices=np.int32(axes), keep_dims=True)


@pytest.mark.parametrize("axes", [[2], [0, -2]])
def test_reduce_join_refusals(axes):
    check_refused("ReduceJoin", inputs=TEXT, reduction_indices=np.int32(axes), match="axis")


def test_unsorted_segment_join():
    op, ids = "UnsortedSegmentJoin", np.int64([[2, 0, 2, 2], [0, 0, 3, 2]])
    check(op, inputs=TEXT, segment_ids=ids, num_segments=5, separator="+")
    check(op, inputs=TEXT.reshape(4, 2), segment_ids=ids[0], num_segments=3)
    check_refused(op, inputs=TEXT, segment_ids=ids, num_segments=3, match="segment id 3")


@pytest.mark.parametrize("separator", ["", " ", ",", ", ", "aa"])
def test_split(separator):
    for skip_empty in [True, False]:
        check("StringSplit", input=TEXT.ravel(), delimiter=separator, skip_empty=skip_empty)
    for maxsplit in [-1, 0, 1, 2]:
        check("StringSplitV2", input=TEXT.ravel(), sep=separator, maxsplit=maxsplit)
    check("StringSplitV2", input=NONE, sep=separator)


@pytest.mark.parametrize("x", [TEXT, MALFORMED, NONE])
def test_maps(x):
    check("StringStrip", input=x)
    for unit in ["BYTE", "UTF8_CHAR"]:
        check("StringLength", input=x, unit=unit)
    for encoding in ["", "utf-8"]:
        check("StringLower", input=x, encoding=encoding)
        check("StringUpper", input=x, encoding=encoding)


def settled_characters():
    """Those of Unicode 3.2, on which the libraries' different versions agree."""
    codes = range(1, sys.maxunicode)
    return [c for c in codes if unicodedata.ucd_3_2_0.category(chr(c)) not in ("Cn", "Cs", "Co")]


def test_unicode_case():
    letters = [chr(c) for c in settled_characters() if chr(c).swapcase() != chr(c)]
    x = strings([*letters, "ΟΔΟΣ ΣΑΣ. Σ Α'Σ ΑΣ'Α", "İSTANBUL ẞ"])
    check("StringLower", input=x, encoding="utf-8")
    check("StringUpper", input=x, encoding="utf-8")
    check_refused("StringLower", input=x, encoding="latin-1", match="encoding")


def test_unicode_script():
    codes = [*settled_characters()[::37], -1, 0xD800, 0xE000, 0x1E900, 0x10FFFF, 0x110000]
    check("UnicodeScript", input=np.int32(codes))


@pytest.mark.parametrize("unit", ["BYTE", "UTF8_CHAR"])
def test_substr(unit):
    x = strings(["añb日c", "plain"])
    positions = np.int64([[0], [2], [5], [-1], [-5], [1]])
    check(
        "Substr", input=x, pos=positions, len=np.int64([[2], [9], [1], [3], [2], [-1]]), unit=unit
    )
    check("Substr", input=TEXT, pos=np.int32(0), len=np.int32(3), unit=unit)
    for position in [6, -6]:
        check_refused("Substr", input=x, pos=position, len=1, unit=unit, match="no position")


@pytest.mark.parametrize("pad_width", [0, 1, 3, -1])
@pytest.mark.parametrize("widths", [[1, 2], [4], [9]])
def test_ngrams(widths, pad_width):
    for data, splits in [(TEXT.ravel(), np.int32([0, 5, 5, 6, 8])), (NONE, np.int64([0, 0]))]:
        check(
            "StringNGrams",
            data=data,
            data_splits=splits,
            separator="|",
            ngram_widths=widths,
            left_pad="<",
            right_pad=">>",
            pad_width=pad_width,
            preserve_short_sequences=widths != [4],
        )


@pytest.mark.parametrize(
    "x",
    [
        np.float32([1.5, 1e-7, 1 / 3, 123456789, np.nan]),
        np.float64([1 / 3, 1e20]),
        np.arange(120).reshape(2, 6, 10),
        np.array(True),
        np.zeros([2, 0]),
        strings(["a\"b\n'\x01é", "c"]),
    ],
)
def test_string_format(x):
    for summarize in [2, 0, -1]:
        check(
            "StringFormat",
            inputs=[x, x],
            template="{} and {}.",
            placeholder="{}",
            summarize=summarize,
        )


PATTERNS = [
    r"[!\"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']",
    r"",
    r"a*",
    r"\s+|\v",
    r"[^\S]|[\w-.]+",
    r"^|$",
    r"(?m)^.|$",
    r"(?i)(h|à)(é)?",
    r"\b(?P<first>\w)(\w*?)",
    r"[[:punct:]]{1,2}|\p{Han}|\pL\P{Latin}",
    r"(?s).*",
    r"\Qb,,\E|\x{1F600}|\141{,2}|[]:[]",
    r"<[^>]+>",
    r"\W+|\b?a",
    r"\D\D",
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_regex(pattern):
    check("StaticRegexFullMatch", input=TEXT, pattern=pattern)
    check("RegexFullMatch", input=TEXT, pattern=f".*(?:{pattern}).*")
    check("StaticRegexReplace", input=TEXT, pattern=pattern, rewrite=r"<\0\\>")
    check("RegexReplace", input=TEXT, pattern=pattern, rewrite=r"\2\1", replace_global=False)


@pytest.mark.parametrize("replace_global", [True, False])
def test_regex_with_faulty_text_or_rewrite(replace_global):
    options = {"pattern": "[a-zA-Z]", "replace_global": replace_global}
    check("StaticRegexReplace", input=MALFORMED, rewrite="_", **options)
    check("StaticRegexReplace", input=TEXT, rewrite=r"x\qy", **options)


def test_regex_on_long_text():
    check("StaticRegexFullMatch", input=strings(["ab" * 50000]), pattern="(a|b)*")


@pytest.mark.parametrize(
    "pattern", [r"(a)\1", "(?=a)", "(?<!a)", "a*+", "a)(b", "(", "[a", r"\Z", "(*F)"]
)
def test_regex_that_re2_refuses(pattern):
    check_refused("RegexFullMatch", input=TEXT, pattern=pattern, match="the pattern")


def test_regex_that_backtracks_without_end_is_stopped():
    with tf.Graph().as_default() as graph:
        matched = tf.strings.regex_full_match("a" * 60 + "!?", "(a+a+)+[!b]")
    with pytest.raises(TufaError, match="limit"):
        run_graph(graph.as_graph_def(), {}, [matched.name])


@pytest.mark.parametrize("errors", ["replace", "ignore"])
@pytest.mark.parametrize(
    "encoding", ["UTF-8", "UTF-16-BE", "UTF-16-LE", "UTF-32-BE", "latin-1", "ascii"]
)
def test_unicode_decode(encoding, errors):
    encoded = [s.decode().encode(encoding, "ignore") for s in TEXT.ravel()]
    x = strings([*encoded, *MALFORMED, b"\xd8\0\0a\xdc\0\0"])
    options = {"input": x, "input_encoding": encoding, "errors": errors}
    check("UnicodeDecode", **options, Tsplits="int32")
    check(
        "UnicodeDecodeWithOffsets", **options, replacement_char=63, replace_control_characters=True
    )
    check("UnicodeTranscode", **options, output_encoding="UTF-16-BE")


def test_unicode_byte_order_mark():
    for text in [b"\xff\xfea\0b\0", b"\xfe\xff\0a", b"\0a"]:
        check("UnicodeDecodeWithOffsets", input=strings([text]), input_encoding="UTF-16")


@pytest.mark.parametrize("errors", ["replace", "ignore"])
@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16-BE", "UTF-32-BE"])
def test_unicode_encode(encoding, errors):
    codes = np.int32([97, 0, 233, 0x65E5, 0x1F600, -1, 0xD800, 98, 0xFFFE, 0x110000])
    splits = np.int64([0, 5, 5, 10])
    check(
        "UnicodeEncode",
        input_values=codes,
        input_splits=splits,
        output_encoding=encoding,
        errors=errors,
    )


def test_unicode_refusals():
    check_refused(
        "UnicodeDecode", input=MALFORMED, input_encoding="UTF-8", errors="strict", match="valid"
    )
    check_refused("UnicodeDecode", input=TEXT, input_encoding="nonesuch", match="encoding")
    options = {"input_values": np.int32([97, -1]), "output_encoding": "UTF-8"}
    check_refused("UnicodeEncode", **options, input_splits=[0, 2], errors="strict", match="-1")
    check_refused("UnicodeEncode", **options, input_splits=[0, 3], match="splits")


@pytest.mark.parametrize("pad", [True, False])
def test_base64(pad):
    (encoded,) = check("EncodeBase64", input=EVERY_LENGTH[:40], pad=pad)
    check("DecodeBase64", input=encoded)


@pytest.mark.parametrize("text", ["Y", "YQ=", "YW+/", "===="])
def test_base64_refusals(text):
    check_refused("DecodeBase64", input=strings([text]), match="base64")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.strings.unicode_split_with_offsets(x, "UTF-8"),
        lambda x: tf.strings.ngrams(tf.strings.split(x), [1, 2], pad_values="_"),
        lambda x: tf.strings.reduce_join(tf.strings.bytes_split(x), axis=1, separator="+"),
    ],
)
def test_ragged_text(function):
    check_function(function, TEXT.ravel(), dynamic=True)


def sparse_columns():
    return {
        "indices": [np.int64([[0, 0], [0, 1], [2, 0]]), np.int64([[0, 0], [1, 0], [2, 0], [2, 1]])],
        "values": [strings(["a", "", "c"]), np.int64([7, -1, 2**40, 0])],
        "shapes": [np.int64([3, 2]), np.int64([3, 2])],
        "dense_inputs": [TEXT.ravel()[:6].reshape(3, 2), np.int64([[4], [5], [-6]])],
    }


@pytest.mark.parametrize("out_type, buckets", [("string", 0), ("int64", 0), ("int64", 1000)])
def test_sparse_cross(out_type, buckets):
    options = {
        "hashed_output": out_type == "int64",
        "num_buckets": buckets,
        "hash_key": 956888297470,
    }
    check("SparseCross", **sparse_columns(), **options, out_type=out_type, internal_type="int64")


def test_sparse_cross_with_operands():
    columns = sparse_columns()
    check("SparseCrossV2", **columns, sep="+")
    check("SparseCrossHashed", **columns, num_buckets=0, strong_hash=False, salt=[1, 2])
    columns["dense_inputs"].pop()
    check("SparseCrossHashed", **columns, num_buckets=99, strong_hash=True, salt=[1, 2])
    columns["dense_inputs"] = [TEXT]
    check_refused("SparseCrossV2", **columns, sep="+", match="rows")


@pytest.mark.parametrize("cross", [tf.ragged.cross, tf.ragged.cross_hashed])
def test_ragged_cross(cross):
    def function(words, numbers):
        ragged = tf.RaggedTensor.from_row_splits(words, np.int32([0, 3, 3, 4]), validate=False)
        sparse = tf.SparseTensor([[0, 0], [2, 0], [2, 1]], words[1:], [3, 2])
        return cross([numbers, ragged, sparse, ragged])

    check_function(function, TEXT[1], random_array([3, 2], "int64"))
