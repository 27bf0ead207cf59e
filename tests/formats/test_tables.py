"""Tables as people save them."""

import gzip
from fractions import Fraction

import numpy as np
import openpyxl
import pytest
import sympy

import markovexact as mx
from markovexact.formats import bulk

NAMES = ["sun", "rain", "snow"]
P = [["0.667", "0.333", "0"], ["0.25", "0.5", "0.25"], ["0", "0.1", "0.9"]]
CLEAN = ",sun,rain,snow\nsun,0.667,0.333,0\nrain,0.25,0.5,0.25\nsnow,0,0.1,0.9\n"
BARE = "0.667,0.333,0\n0.25,0.5,0.25\n0,0.1,0.9\n"
STEPS = "sun,sun,0.667\nsun,rain,0.333\nrain,sun,0.25\nrain,rain,0.5\nrain,snow,0.25\nsnow,rain,0.1\nsnow,snow,0.9\n"
LISTED = "from,to,probability\n" + STEPS


def european(text):
    return text.replace(",", ";").replace(".", ",")


def counted(text, first=0):
    for k, name in enumerate(NAMES, first):
        text = text.replace(name, str(k))
    return text


LABELLED = {
    "clean": CLEAN,
    "corner": "from\\to" + CLEAN,
    "no corner": CLEAN[1:],
    "no corner, and a last empty column": CLEAN[1:].replace("\n", ",\n"),
    "markdown": "||sun|rain|snow|\n|---|---|---|---|\n"
    + "".join(f"|{x.replace(',', '|')}|\n" for x in CLEAN.split()[1:]),
    "header only": "sun,rain,snow\n" + BARE,
    "labels only": CLEAN.partition("\n")[2],
    "row order": ",sun,rain,snow\nsnow,0,0.1,0.9\nsun,0.667,0.333,0\nrain,0.25,0.5,0.25\n",
    "title and note": "Weather, by day\nTable 2\n\n" + CLEAN + "\nSource: the window\n",
    "comments": "# Exported: 2 May, noon\n" + CLEAN,
    "empty cells and rows": ",,,,\n,sun,rain,snow,\nsun,0.667,0.333,,\n\nrain,0.25,0.5,0.25,\nsnow,-,0.1,0.9,\n,,,,\n",
    "offset": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "decimal commas": european(CLEAN),
    "separator line": "sep=;\n" + european(CLEAN),
    "quoted decimal commas": ',sun,rain,snow\nsun,"0,667","0,333",0\nrain,"0,25","0,5","0,25"\nsnow,0,"0,1","0,9"\n',
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "      sun  rain snow\nsun  0.667 0.333 0\nrain 0.25  0.5  0.25\nsnow 0     0.1  0.9\n",
    "spaces": CLEAN.replace(",", " , "),
    "percent": ",sun,rain,snow\nsun,66.7%,33.3 %,0%\nrain,25%,50%,25%\nsnow,0,10%,90%\n",
    "bare percent": ",sun,rain,snow\nsun,66.7,33.3,0\nrain,25,50,25\nsnow,0,10,90\n",
    "fractions": CLEAN.replace("0.25", "1/4").replace("0.1,", "1e-1,"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace(",sun,rain,snow", ",SUN,Rain,SNOW"),
    "directions": ",To sun,To rain,To snow\nFrom sun,0.667,0.333,0\nFrom rain,0.25,0.5,0.25\nFrom snow,0,0.1,0.9\n",
    "r": '"","sun","rain","snow"\n"1",0.667,0.333,0\n"2",0.25,0.5,0.25\n"3",0,0.1,0.9\n',
    "margins": ",sun,rain,snow,Total\nsun,0.667,0.333,0,1\nrain,0.25,0.5,0.25,1\nsnow,0,0.1,0.9,1\n"
    "Total,0.917,0.933,1.15,3\n",
    "remarks": ",sun,rain,snow,Remarks\nsun,0.667,0.333,0,ok\nrain,0.25,0.5,0.25,\nsnow,0,0.1,0.9,rare\n",
    "spanning names": ",,To,,\n,,sun,rain,snow\nFrom,sun,0.667,0.333,0\n,rain,0.25,0.5,0.25\n,snow,0,0.1,0.9\n",
    "rates of rating agencies": "Average one-year transition rates\n" + CLEAN,
    "title like a header": "Status, by year\nsun,rain,snow\n" + BARE,
    "commented header": "# sun,rain,snow\n" + BARE,
    "commented header with another separator": "# Weather\n# sun rain snow\n" + BARE,
    "listed by write.table": '"from" "to" "p"\n'
    + "".join(f'"{k}" {line.replace(",", " ")}\n' for k, line in enumerate(STEPS.split(), 1)),
    "listed": LISTED,
    "listed without header": STEPS,
    "listed under other words": "von,nach,Anteil\n" + STEPS,
    "listed in capitals": "Weather\n\nFrom State,To State,PROB\n" + STEPS + "Total,,3\n",
    "listed with decimal commas": european(LISTED),
    "listed in other columns": "".join(
        f"{k},{line.split(',')[2]},{line.split(',')[1]},{line.split(',')[0]}\n" for k, line in enumerate(LISTED.split())
    ),
}
NUMBERED = {
    "bare": BARE,
    "bare with gaps": "Weather\n0.667,0.333,,\n0.25,0.5,0.25,\n,0.1,0.9,\n",
    "bare and european": european(BARE),
    "title with a comma": "Weather, daily\n\n" + BARE,
    "labels as floats": ",0.0,1.0,2.0\n" + counted(CLEAN).partition("\n")[2],
    "comment of as many words": "# Daily transition matrix\n" + BARE.replace(",", " "),
    "savetxt": BARE.replace(",", " "),
    "pandas": counted(CLEAN),
    "pandas without index": "0,1,2\n" + BARE,
    "pandas without header": counted(CLEAN).partition("\n")[2],
    "listed": counted(LISTED),
    "listed backwards": "\n".join(counted(STEPS).split()[::-1]),
}


def entries(chain):
    entry = chain.rate if isinstance(chain, mx.ContinuousChain) else chain.probability
    return [[entry(x, y) for y in chain.states] for x in chain.states]


@pytest.mark.parametrize(("arithmetic", "number"), [(None, float), ("rational", Fraction)])
@pytest.mark.parametrize(
    ("text", "states"),
    [pytest.param(text, NAMES, id=name) for name, text in LABELLED.items()]
    + [pytest.param(text, [0, 1, 2], id=f"numbered {name}") for name, text in NUMBERED.items()],
)
def test_reads_as_the_clean_file(read, text, states, arithmetic, number):
    chain = read(text, arithmetic=arithmetic)
    assert chain.states == states
    assert entries(chain) == [list(map(number, row)) for row in P]


@pytest.mark.parametrize(
    ("text", "states", "rows"),
    [
        ("1", [0], [[1]]),
        (",1\n1,", [0, 1], [[0, 1], [1, 0]]),
        (",0.25,0.75\n0.25,,0.75\n0.75,0.25,", [0, 1, 2], [[0, 0.25, 0.75], [0.25, 0, 0.75], [0.75, 0.25, 0]]),
        (",0.5,0.5\n,1,\n,,1", [0, 1, 2], [[0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]]),
        ("state,0,1\n0,0,1\n1,0,1", [0, 1], [[0, 1], [0, 1]]),
        (",1,2\n1,,1\n2,1,", [1, 2], [[0, 1], [1, 0]]),
        ("a,,1,\nb,,1,", ["a", "b"], [[0, 1], [0, 1]]),
        ("10,20,\n90,10,\n100,,", [10, 20], [[0.9, 0.1], [1, 0]]),
        ("0,1,0\n0,0,1\n1,0,0", [0, 1, 2], [[0, 1, 0], [0, 0, 1], [1, 0, 0]]),
        ("0,1,1\n1,2,1\n2,0,1", [0, 1, 2], [[0, 1, 0], [0, 0, 1], [1, 0, 0]]),
        ("0,1\n0,1\n1,0", [0, 1], [[0, 1], [1, 0]]),
        (",0,1\n0,0,1\n1,1,0", [0, 1], [[0, 1], [1, 0]]),
        ("0,1,2+\n0,1,0\n0,0,1\n1,0,0", ["0", "1", "2+"], [[0, 1, 0], [0, 0, 1], [1, 0, 0]]),
        (",00,01\n01,1,0\n00,0,1", ["00", "01"], [[0, 1], [1, 0]]),
        (",NA,None\nNA,0,1\nNone,1,0", ["NA", "None"], [[0, 1], [1, 0]]),
        (",a,A\nA,1,0\na,0.5,0.5", ["a", "A"], [[0.5, 0.5], [1, 0]]),
        (",+,-\n+,0,1\n-,1,0", ["+", "-"], [[0, 1], [1, 0]]),
        (",1-30d,31-60d\n1-30d,0,1\n31-60d,1,0", ["1-30d", "31-60d"], [[0, 1], [1, 0]]),
        (",source,target\nsource,0,1\ntarget,1,0", ["source", "target"], [[0, 1], [1, 0]]),
        (",some,all\nsome,0,1\nall,1,0", ["some", "all"], [[0, 1], [1, 0]]),
        (',"a;b","c,d"\n"a;b",0,1\n"c,d",1,0', ["a;b", "c,d"], [[0, 1], [1, 0]]),
        (",caf\u00e9,b\ncafe\u0301,0,1\nb,1,0", ["caf\u00e9", "b"], [[0, 1], [1, 0]]),
        (",up,down\nup,-0.5,0.5\ndown,2,−2", ["up", "down"], [[-0.5, 0.5], [2, -2]]),
        ("from;to;rate\na\xa0b;c;1\xa0250,5\nc;a b;2", ["a b", "c"], [[-1250.5, 1250.5], [2, -2]]),
        ("from,to,rate\nup,down,0.5\nup,up,3", ["up", "down"], [[-0.5, 0.5], [0, 0]]),
    ],
)
def test_layouts_that_look_alike(read, text, states, rows):
    chain = read(text)
    assert (chain.states, entries(chain)) == (states, rows)


@pytest.mark.parametrize(
    "text", ["1-p,p\nq,1-q", ",a,b\na,1-p,p\nb,q,1-q", "from,to,p\na,a,1-p\na,b,p\nb,a,q\nb,b,1-q"]
)
def test_formulas(read, text):
    p, q = sympy.symbols("p q")
    assert entries(read(text)) == [[1 - p, p], [q, 1 - q]]


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("from,to,probability\n", "no transitions"),
        ("from,to\na,b\nb,a", "mx.fit"),
        ("from,to,probability,rate\na,a,1,1", "ambiguous"),
        ("from,to,rate\n" + STEPS, "ambiguous.*--discrete"),
        ("from,to,rate\nup,down,1\nDown,up,2\ndown,lost,1", "'Down', 'down' are one state"),
        ("to,probability\na,1", "no column from"),
        ("0,1,5\n1,2,3\n2,0,4", "ambiguous.*header"),
        (",1,2\n1,,3\n2,3,", "ambiguous.*corner"),
        ("1,234;500\n300;1,200", "'1,234' is ambiguous"),
        (CLEAN.rpartition("snow,0,")[0], "row is missing.*'snow'"),
        (BARE.rpartition("0,0.1")[0], "row is missing"),
        ("0,1,2\n" + BARE.rpartition("0,0.1")[0], "row is missing"),
        (",a,b,D\na,80,10,2\nb,5,70,9", "row is missing.*84.0%.*missing mass"),
        (LISTED.replace("rain,snow", "rain,snoow"), "row is missing.*'snoow'"),
        (CLEAN.replace("\nrain", "\nrian"), "no column for 'rian'.*no row for 'rain'"),
        (CLEAN + "\n" + CLEAN.partition("\n")[2], "more than one table"),
        (BARE * 3, "not one matrix"),
        ("sun,sun,snow\n" + BARE, "duplicate"),
        ("0.5,0.5\n1", "Line 2 has 1 values"),
        ("from,to,probability\na,a,0,5\na,b,0,5\nb,a,1", "Line 2.*does not fit"),
        (CLEAN.replace("0.5", "n/a"), "Line 3, column 'rain': 'n/a' is not a number"),
        (CLEAN.replace("0.5", "half"), "'half' is not a number"),
        (CLEAN.replace("0.5", "#DIV/0!"), "is not a number"),
        (CLEAN.replace("0.5", "1-2"), "is not a number"),
        (CLEAN.replace("0.5", "1e-400"), "range of floats"),
        (CLEAN.replace("0.5", "1/0"), "divides by zero"),
        (CLEAN.replace("0.5", "9^9^9^9"), "Line 3"),
        (CLEAN.replace("sun", "sün").encode("cp1252"), "--encoding"),
    ],
)
def test_faults_are_named(read, text, message, normalize):
    with pytest.raises(mx.InvalidChainError, match=message):
        read(text, normalize=normalize)


def test_rounding_and_missing_mass(read):
    rounded = CLEAN.replace("0.667", "0.666")
    with pytest.raises(mx.InvalidChainError, match=r"0\.999.*rounding.*--normalize"):
        read(rounded)
    chain = read(rounded, normalize=True, arithmetic="rational")
    assert chain.probability("sun", "rain") == Fraction(1, 3)
    assert "999/1000" in chain.notes[0]
    with pytest.raises(mx.InvalidChainError, match="more than rounding"):
        read(CLEAN.replace("0.667", "0.5"))


def test_three_by_three_counts_are_not_taken_for_a_list(read):
    assert entries(read("0,1,1\n1,0,1\n1,1,0", normalize=True))[0] == [0, 0.5, 0.5]
    assert read("a,b,c\n0,1,1\n1,2,1\n2,0,1", normalize=True).probability("b", "b") == 0.5
    with pytest.raises(mx.InvalidChainError, match="ambiguous"):
        read("0,1,1\n1,2,1\n2,0,1", normalize=True)


def test_options(read):
    assert read("p,1-p\n1-p,p").n_states == 2
    assert read("0.9,0.5\n0.1,0.5", transpose=True).probability(0, 1) == 0.1
    assert read("0,2\n3,0", continuous=True).rate(0, 1) == 2
    assert read("3,1,0\n2,2,4\n0,5,5", normalize=True).probability(0, 1) == 0.25
    assert read(CLEAN.encode("utf-16"), encoding="utf-16").states == NAMES
    assert read(gzip.compress(CLEAN.encode()), "CHAIN.CSV.gz").states == NAMES
    assert read(CLEAN, "chain.out", format="csv").states == NAMES
    with pytest.raises(mx.InvalidChainError, match=r"'\.ods'.*\.xlsx"):
        read(CLEAN, "chain.ods")


@pytest.mark.parametrize("separator", [" ", ",", ";", "\t"])
@pytest.mark.parametrize("mark", ["# ", "% ", ""])
def test_savetxt(tmp_path, separator, mark):
    path = tmp_path / "chain.txt"
    np.savetxt(path, np.array(P, float), delimiter=separator, header=separator.join(NAMES), comments=mark)
    assert mx.read(path).probability("rain", "snow") == 0.25
    np.savetxt(
        path,
        [[1, 2, 3], [2, 1, 0.5]],
        delimiter=separator,
        header=separator.join(["to", "from", "rate"]),
        comments=mark,
    )
    assert (mx.read(path).states, mx.read(path).rate(2, 1)) == ([1, 2], 3)


@pytest.mark.parametrize(
    "text",
    [
        ",,From,\n,,a,b\nTo,a,72,30\n,b,8,20\n",
        "Count of id,previous,,\ncurrent,a,b,Grand Total\na,72,30,102\nb,8,20,28\nGrand Total,80,50,130\n",
        "    prev\ncur  a  b Sum\n  a 72 30 102\n  b 8 20 28\n Sum 80 50 130\n",
        "now  a  b\nnext\na  72 30\nb  8 20\n",
        "# columns are from, rows are to\n,a,b\na,72,30\nb,8,20\n",
        ",from_a,from_b\nto_a,72,30\nto_b,8,20\n",
    ],
)
@pytest.mark.parametrize("transpose", [False, True])
def test_columns_that_are_said_to_be_left_are_transposed_once(read, text, transpose):
    assert read(text, normalize=True, transpose=transpose).probability("a", "b") == 0.1


def test_a_row_that_is_commented_out_stays_out(read):
    chain = read("# 0,2,9\n0,1,1\n1,0,2\n1,2,3\n2,0,4\n2,1,5\n", continuous=True)
    assert (chain.rate(0, 1), chain.rate(0, 2)) == (1, 0)
    assert read("#1,5,5\n#2,1,3\n", normalize=True).probability("#2", "#1") == 0.25


def test_a_first_row_is_told_from_a_header(read):
    assert read("a,b,lam\nb,a,2\n", continuous=True).rate("a", "b") == sympy.Symbol("lam")
    assert read("start,end,rate\nstart,end,3\nend,start,2\n").rate("start", "end") == 3


def test_options_and_headings(read):
    with pytest.raises(mx.InvalidChainError, match="Leave out transpose"):
        read(LISTED, transpose=True, normalize=True)
    with pytest.raises(mx.InvalidChainError, match="--transpose"):
        read("0.9,0.6\n0.1,0.4", normalize=True)
    with pytest.raises(mx.InvalidChainError, match="negative"):
        read("from,to,probability\na,a,-1\na,b,1\nb,a,1\nb,b,-1")
    assert read("New rating,a,b\na,72,30\nb,8,20", normalize=True, transpose=True).probability("a", "b") == 0.1
    assert read("Transition rates per year\n0,2\n3,0", normalize=True).rate(0, 1) == 2
    with pytest.raises(mx.InvalidChainError, match="--discrete"):
        read("rate,a,b\na,72,8\nb,30,20", normalize=True)
    assert read("rate,a,b\na,72,8\nb,30,20", normalize=True, continuous=False).probability("a", "b") == 0.1


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbooks(tmp_path):
    path, table = tmp_path / "chain.xlsx", [["Weather"], [], [None, None, 1, 2], [None, 1, 1 / 3, 2 / 3]]
    table.append([None, 2, 1 - 0.9, "90%"])
    chain = mx.read(workbook(path, notes=[["Made in", 2020]], data=table), arithmetic="rational")
    assert (chain.states, entries(chain)) == (
        [1, 2],
        [[Fraction(1, 3), Fraction(2, 3)], [Fraction(1, 10), Fraction(9, 10)]],
    )
    with pytest.raises(mx.InvalidChainError, match=r"ambiguous.*--sheet"):
        mx.read(workbook(path, early=table, late=[[0, 1], [1, 0]]))
    assert mx.read(path, sheet="late").period == 2
    with pytest.raises(mx.InvalidChainError, match="not its result"):
        mx.read(workbook(path, data=[[0.5, "=1-A1"], [1, 0]]), normalize=True)


def large_table(layout, separator, label):
    n = 120
    matrix = np.random.default_rng(0).random((n, n)) ** 30
    matrix /= matrix.sum(axis=1, keepdims=True)
    labels, rows = (
        [label(k) for k in range(n)],
        [[f"{x:.60f}" if x > 1e-30 else repr(x) for x in row] for row in matrix.tolist()],
    )
    lines = {
        "listed": [["from", "to", "p"]] + [[labels[i], labels[j], rows[i][j]] for i in range(n) for j in range(n)],
        "both": [["", *labels]] + [[x, *row] for x, row in zip(labels, rows, strict=True)],
        "header": [labels, *rows],
        "bare": rows,
    }[layout]
    text = "".join(separator.join(line) + "\r\n" for line in lines)
    return text.replace(".", ",") if separator == ";" else text, matrix


@pytest.mark.parametrize(
    ("layout", "separator", "label"),
    [
        ("listed", ",", str),
        ("listed", ";", "s{}".format),
        ("listed", "\t", lambda k: f"0{k}" if k == 119 else str(k)),
        ("listed", ",", lambda k: str(1000 * k + 7)),
        ("both", "\t", "s{}".format),
        ("both", ",", str),
        ("header", ";", str),
        ("bare", ",", str),
    ],
)
def test_large_tables_read_in_bulk_as_they_do_by_line(read, monkeypatch, layout, separator, label):
    text, matrix = large_table(layout, separator, label)
    monkeypatch.setattr(bulk, "_PIECE", 2**17)
    monkeypatch.setattr(bulk, "_LEAST_ROWS", 1)
    with monkeypatch.context() as patch:
        patch.setattr("markovexact.formats.delimited.read_rows", None)
        quick = read(text)
    monkeypatch.setattr(bulk, "suits", lambda size: False)
    assert quick.states == read(text).states
    assert np.array_equal(quick.to_scipy().toarray(), matrix)


def large_list(header, line, models=1):
    steps = [(k, (k + step) % 150, step) for k in range(150) for step in (1, 2)]
    return header + "".join(line.format(*step, model) for model in range(models) for step in steps)


def large_matrix(header, start):
    rows = np.roll(np.eye(120), 1, axis=1) * 0.75 + np.eye(120) * 0.25
    return header + "\n" + "".join(start.format(k) + ",".join(map(str, row)) + "\n" for k, row in enumerate(rows))


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (large_list("to_grade,from_grade,count\n", "s{1},s{0},{2}\n"), "2/3"),
        (large_list("# next current count\n", "{1} {0} {2}\n"), "2/3"),
        (large_list(",from,to,count,note\n", "{0}{2},{0},{1},{2},seen\n"), "2/3"),
        (large_list("from,to,count\n", "{0},{1},{2}\n") + "".join(f"{k},Total,3\n" for k in range(150)), "2/3"),
        (large_list("from,to,rate,model\n", "{0},{1},{2},m{3}\n", models=2), "'model'"),
        (large_list("from,to,count\n", "{0},{1},{2}\n") + "7,nan,1\n", "missing value"),
        (large_list("id,time,state\n", "{0},{2},{2}\n"), "long form"),
        (large_matrix("# " + ",".join(f"s{k}" for k in range(120)), ""), "3/4"),
        (large_matrix("# " + ",".join(map(str, range(120))), ""), "3/4"),
        (large_matrix("," + ",".join(f"To s{k}" for k in range(120)), "From s{},"), "3/4"),
    ],
    ids=lambda value: value[:20],
)
def test_headings_say_the_same_in_bulk(read, monkeypatch, text, outcome):
    for in_bulk in True, False:
        with monkeypatch.context() as patch:
            patch.setattr(bulk, "suits", lambda size, answer=in_bulk: answer)
            if in_bulk:
                patch.setattr("markovexact.formats.delimited.read_rows", None)
            if "/" not in outcome:
                with pytest.raises(mx.InvalidChainError, match=outcome):
                    read(text, normalize=True)
                continue
            chain = read(text, normalize=True)
        assert chain.states in (range(chain.n_states), [f"s{k}" for k in range(chain.n_states)])
        assert chain.to_scipy()[[0], [2 if outcome == "2/3" else 1]] == pytest.approx(float(Fraction(outcome)))


@pytest.mark.parametrize("fault", ["1e-400", "inf", "", "0.5,0.5", "x"])
def test_a_fault_deep_in_a_large_table_is_located(read, monkeypatch, fault):
    monkeypatch.setattr(bulk, "suits", lambda size: True)
    text = "from,to,p\n" + "".join(f"{k},{(k + 1) % 200},1.0\n" for k in range(200))
    with pytest.raises(mx.InvalidChainError, match="Line 202"):
        read(f"{text}5,5,{fault}\n", normalize=True)


@pytest.mark.parametrize(
    "text", ["10,20,30,40,\n0,0,0,100,\n0,0,50,50,\n25,50,0,25,\n0,100,0,0,\n", "10,20\n,2\n2,1\n"]
)
def test_numbers_that_may_be_labels_are_not_guessed_at(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(mx.InvalidChainError, match=r"ambiguous|not square"):
        mx.read(tmp_path / "table.csv", normalize=True)


def test_the_end_of_a_table_of_counts_is_not_a_table_of_its_own(tmp_path):
    (tmp_path / "table.csv").write_text("a,b,\n,1,\n1,3,\n")
    assert mx.read(tmp_path / "table.csv", normalize=True).to_scipy().toarray().tolist() == [[0, 1], [0.25, 0.75]]
