"""Seeded fuzz tests of the delimited-text parsers."""

import csv
import io
import random

import pytest

import twomode as tm
from twomode.io.input_files import InputFile
from twomode.io.text.dialect import Dialect

SAMPLES = [
    b"user,item,weight\nann,tea,2\nbo,tea,1.5\nbo,jam,3\n",
    b'"a" "b" "n"\n"1" "x \\"y\\"" "z" 3\n"2" "x" "w" 1\n',
    b'PT\tAU\tTI\nJ\tLi, A\t"Moss\nJ\tBo, B\tFerns\n',
    b"% bip posweighted\n% 2 2 1\n1 1 5\n2 1 3\n",
    b"a x {'weight': 2}\nb x {}\n",
    b",a,b,Total\nr,1,NA,1\ns,0,2,2\nTotal,1,2,3\n",
    b"0 1 1\n1 0 0\n0 0 1\n",
    b'May baskets\n\ntea,jam\n"a,\nb",tea,rye\njam\n',
    b"sep=;\n# note\nuser;item\n1;7,5\n",
]
TOKENS = [
    *(bytes([code]) for code in b'",;|\t \n\r\\#%{}01x\0\xff\x1f\x0c'),
    *(text.encode() for text in ("", "::", '""', "\r\n", "NA", "1e999", "\ufeff", "\u2028", "\xa0", "sep=")),
]
OPTIONS = {
    "layout": ["edges", "matrix", "baskets", "adjacency"],
    "sep": [",", "tab", "space", "::", "\\", "]", "é"],
    "header": [True, False],
    "skip": [0, 1, 9],
    "weight": [3, "weight", False],
    "decimal": [",", "."],
    "encoding": ["latin-1", "utf-16"],
}


def mutate_sample(generator):
    data = bytearray(generator.choice(SAMPLES))
    for _ in range(generator.randrange(5)):
        index = generator.randrange(len(data) + 1)
        data[index : index + generator.choice([0, 0, 1, 3, 99])] = generator.choice(TOKENS)
    return bytes(data)


def choose_options(generator):
    names = {"layout", *generator.sample(list(OPTIONS), generator.randrange(3))}
    return {name: generator.choice(OPTIONS[name]) for name in sorted(names)}


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
def test_mutated_text_gives_a_graph_or_a_twomode_error():
    generator, graph_count = random.Random(0), 0
    for _ in range(500):
        data, options = mutate_sample(generator), choose_options(generator)
        try:
            graph_count += isinstance(tm.read(io.BytesIO(data), **options), tm.Bipartite)
        except tm.TwomodeError:
            pass
        except Exception as error:
            error.add_note(f"data={data!r}, options={options!r}")
            raise
    assert graph_count > 100


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize(("bare_cells", "symbol"), [(['12" pipe', '5"', 'a""b', ""], "é"), (["a", ""], "\\")])
def test_blocks_of_any_size_parse_like_the_csv_module(sep, bare_cells, symbol):
    generator, dialect = random.Random(1), Dialect(sep, 1, quoted=True)

    def create_cell():
        if generator.random() < 0.2:
            return generator.choice(bare_cells)
        content = "".join(
            generator.choices(["a", '""', sep, "\n", "\r\n", " ", symbol], k=generator.randrange(4))
        )
        return f'"{content}"'

    for _ in range(150):
        text = "".join(sep.join(create_cell() for _ in range(3)) + "\n" for _ in range(8))
        blocks = dialect.read_blocks(InputFile("in.csv", text.encode()), 1, generator.randrange(1, 60))
        rows = [row for line, data in blocks for _, row in dialect.parse_rows(data, line, "in.csv")]
        assert rows == list(csv.reader(io.StringIO(text, newline=""), delimiter=sep)), text
