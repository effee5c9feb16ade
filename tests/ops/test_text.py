"""TensorFlow Text: normalizing, BERT's tokenizer and SentencePiece."""

import functools
import json
import random
import re
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text as text
from tensorflow_text.python.ops.wordpiece_tokenizer import gen_wordpiece_tokenizer

from oracle import TufaError, check, check_function, check_refused
from oracle.graphs import run_graph

SENTENCES = np.array(
    [
        "The quick brown fox didn't jump;  it  sat, unhappily.",
        "",
        "  \t ",
        " Ｆｕｌｌ ﬁne naïve cafe\u0301 Straße İΣΑΣ ① 한국어 中文字 <sep>😀😀 end ",
        "a\u0323\u0307\u0301 q\u0307\u0323 \u1100\u1161\u11a8 soft\u00adhyphen \u2581 x\0y",
        b"bad \xff\xc3 e\xe2\x82\xcc\x81 \xed\xa0\x80 bytes",
    ],
    object,
)


@functools.cache
def old_characters():
    """Those of Unicode 3.2, on which every version of the oracle's tables and of ours agrees."""
    known = (
        c for c in map(chr, range(0x30000)) if unicodedata.ucd_3_2_0.category(c) not in "CnCsCo"
    )
    return np.array(re.findall("(?s).{1,200}", " ".join(known)), object)


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "nfkd"])
def test_normalize(form):
    check("NormalizeUTF8", input=SENTENCES.reshape(2, 3), normalization_form=form)
    check("NormalizeUTF8", input=old_characters(), normalization_form=form)


def test_an_unknown_form():
    check_refused("NormalizeUTF8", input=["a"], normalization_form="NFX", match="must be NFC")


def test_case_fold():
    check("CaseFoldUTF8", input=SENTENCES)
    check("CaseFoldUTF8", input=old_characters())


@pytest.mark.parametrize(
    "delimiter, kept",
    [
        (r"(\s+|\p{P})", r"(\p{P})"),
        (r"(\s)", ""),
        ("(^.)", "([a-z])"),
        ("u(i|n).", "(i)"),
        (" ", ""),
    ],
)
def test_regex_split(delimiter, kept):
    patterns = {"delim_regex_pattern": delimiter, "keep_delim_regex_pattern": kept}
    check("RegexSplitWithOffsets", input=SENTENCES, **patterns)


def test_an_empty_delimiter_is_refused_where_tensorflow_never_ends():
    with tf.Graph().as_default() as graph:
        tokens = text.regex_split(tf.compat.v1.placeholder(tf.string, [1], "x"), "x*").values
    with pytest.raises(TufaError, match="empty delimiter"):
        run_graph(graph.as_graph_def(), {"x:0": SENTENCES[:1]}, [tokens.name])


def vocabulary():
    keys = """[UNK] the quick fox un ##happi ##ly ##happ ##i did ##n t ' , . cafe ##e na ##iv 中
        s ##a ##t""".split()
    ids = tf.range(len(keys), dtype=tf.int64)
    return tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(keys, ids), 1)


def test_bert_tokenizer():
    table = vocabulary()
    tokenizer = text.BertTokenizer(table, lower_case=True)

    def preprocess(x):
        segments = text.WaterfallTrimmer(12).trim([tokenizer.tokenize(x).merge_dims(1, 2)] * 2)
        ids, types = text.combine_segments(segments, 101, 102)
        return *text.pad_model_inputs(ids, 16), types

    check_function(preprocess, SENTENCES, dynamic=True, track=[table])


def test_wordpiece_options():
    table = vocabulary()
    options = [
        {},
        {"unknown_token": None},
        {"max_bytes_per_word": 7},
        {"max_bytes_per_word": 7, "unknown_token": None},
        {"max_chars_per_token": 4},
        {"split_unknown_characters": True},
        {"split_unknown_characters": True, "unknown_token": None},
    ]

    def cut(x):
        tokenizers = [
            text.WordpieceTokenizer(table, token_out_type=tf.string, **o) for o in options
        ]
        lengths = gen_wordpiece_tokenizer.wordpiece_tokenize_with_offsets(
            x, table.resource_handle, "##", 100, True, "?"
        )
        return [tokenizer.tokenize_with_offsets(x) for tokenizer in tokenizers], lengths

    words = ["unhappily", "", "didn", "sat", "sxät", "中中", b"s\xffa\xe2\x82t", "##e"]
    check_function(cut, np.array(words, object), track=[table])


def babble(seed, count):
    rng = random.Random(seed)
    syllables = "the qu ick br own fo x a aa s at un ly é ï 中 文 . ,".split() + [" "] * 9
    return ["".join(rng.choices(syllables, k=40)) for _ in range(count)]


# It has a process of its own, since its C++ symbols clash with TensorFlow's.
TRAINER = """
import json, sys, sentencepiece
sentences, options = json.load(sys.stdin)
sentencepiece.SentencePieceTrainer.train(
    sentence_iterator=iter(sentences), model_writer=sys.stdout.buffer, minloglevel=2, **options
)
"""


@functools.cache
def trained(**options):
    size = 90 + 256 * options.get("byte_fallback", False)
    options |= {"vocab_size": size, "user_defined_symbols": ["<sep>", "ﬁn"], "num_threads": 1}
    request = json.dumps([babble(0, 100), options]).encode()
    return subprocess.check_output([sys.executable, "-c", TRAINER], input=request)


PLAIN = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}


@pytest.mark.parametrize(
    "training, use",
    [
        ({}, {"add_eos": True}),
        ({}, {"out_type": tf.string, "add_bos": True, "reverse": True}),
        ({"model_type": "bpe", "normalization_rule_name": "nmt_nfkc_cf"}, {}),
        ({"model_type": "bpe", "byte_fallback": True, **PLAIN}, {"out_type": tf.string}),
        ({"byte_fallback": True, "add_dummy_prefix": False, **PLAIN}, {}),
        ({"treat_whitespace_as_suffix": True}, {}),
    ],
)
def test_sentencepiece(training, use):
    tokenizer = text.SentencepieceTokenizer(trained(**training), **use)

    def function(x, noise):
        tokens, noise = tokenizer.tokenize(x), noise % tokenizer.vocab_size()
        names = tokenizer.id_to_string(noise)
        texts = [tokenizer.detokenize(each) for each in (tokens, noise)]
        return tokens, texts, names, tokenizer.string_to_id(tf.concat([names[0], x], 0))

    noise = np.random.default_rng(0).integers(0, 1000, (20, 12), np.int32)
    check_function(function, np.array([*SENTENCES, *babble(1, 30)], object), noise, dynamic=True)


@pytest.mark.parametrize(
    "training, use, message",
    [
        ({}, {"nbest_size": -1}, "sampling"),
        ({"model_type": "char"}, {}, "only unigram and BPE"),
    ],
)
def test_sentencepiece_refusals(training, use, message):
    tokenizer = text.SentencepieceTokenizer(trained(**training), **use)
    with pytest.raises(TufaError, match=message):
        check_function(lambda x: tokenizer.tokenize(x), SENTENCES[:1])
