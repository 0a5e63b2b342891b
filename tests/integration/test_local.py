"""weir local, which needs no server."""
import json
import random

import pytest

from harness.words import count_words

LINE_LIMIT = 64 << 20


def counts_of(result):
    assert (result.returncode, result.stderr) == (0, b"")
    pairs = [line.split(b"\t") for line in result.stdout.splitlines()]
    counts = {word: int(count) for word, count in pairs}
    assert len(counts) == len(pairs), "a word was printed twice"
    return counts


@pytest.mark.tsan
def test_a_book(weir, book_lines):
    result = weir("local", "wordcount", stdin=b"\n".join(book_lines))
    assert counts_of(result) == count_words(book_lines)


@pytest.mark.parametrize("text, expected", [
    (b"", {}),
    (b"\n\n ,\n", {}),
    (b"To be,\r\nor not to BE", {"to": 2, "be": 2, "or": 1, "not": 1}),
    ("Caf\u00e9 cafe\u0301 CAF\u00c9".encode(), {"caf\u00e9": 3}),
    ("ΟΔΟΣ οδοσ οδος".encode(), {"οδοσ": 2, "οδος": 1}),
    (b"it's r2d2 a_b", {"it": 1, "s": 1, "r2d2": 1, "a": 1, "b": 1}),
    (b"a\xffa\0a\xe2\x82", {"a": 3}),
])
def test_words(weir, text, expected):
    expected = {word.encode(): count for word, count in expected.items()}
    assert counts_of(weir("local", "wordcount", stdin=text)) == expected
    assert count_words(text.splitlines()) == expected


def test_random_text_in_many_scripts(weir):
    pieces = [character.encode() for character in
              "aZJ09 ,=-\n\u0338\u030c"
              "éÉßẞİıΣςЖж中한\u1112\u1161\u11ab\u0301\u0323\u0307कि٣²½Ⅷǅ\u212b😀𐐀"]
    text = b"".join(random.Random(1).choices(pieces + [b"\xff", b"\xc3", b"\0"], k=100_000))
    assert counts_of(weir("local", "wordcount", stdin=text)) == count_words(text.splitlines())


def test_files_are_read_in_turn_and_nothing_is_left(weir, tmp_path):
    (tmp_path / "one").write_bytes(b"a b")
    (tmp_path / "two").write_bytes(b"b c\n")
    result = weir("local", "wordcount", "one", "two", stdin=b"unread",
                  wrapper=["env", f"TMPDIR={tmp_path}"])
    assert counts_of(result) == {b"a": 1, b"b": 2, b"c": 1}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one", "two"]


def test_copy_keeps_the_order(weir):
    lines = [b"line %d" % number for number in range(50_000)]
    result = weir("local", "copy", stdin=b"\n".join(lines))
    assert result.returncode == 0
    assert [line.split(b"\t")[-1] for line in result.stdout.splitlines()] == lines


def test_line_at_the_limit(weir):
    line = b"word".ljust(LINE_LIMIT - 4) + b"last"
    assert counts_of(weir("local", "wordcount", stdin=line + b"\n")) == {b"word": 1, b"last": 1}


@pytest.mark.parametrize("endless", [False, True])
def test_line_over_the_limit(weir, endless):
    result = (weir("local", "wordcount", "/dev/zero") if endless
              else weir("local", "wordcount", stdin=b" " * (LINE_LIMIT + 1) + b"\n"))
    [line] = result.stderr.splitlines()
    assert b"64 MiB" in line
    assert result.returncode in (1, 2)
    assert result.stdout == b""


def test_named_inputs_and_tables(weir, tmp_path):
    (tmp_path / "rows").write_bytes(b"".join(b"%d\trow\n" % key for key in range(20_000)))
    result = weir("local", "enrich", "table=rows", stdin=b"19999\ta\n20000\tb\n")
    assert (result.returncode, result.stdout) == (0, b"19999\ta|row\n20000\tb|\n")


@pytest.mark.parametrize("arguments, message", [
    (["rows=x"], b"one of: input, table"),
    (["table=gone"], b"read gone"),
    (["table=-", "-"], b"stdin is given twice"),
])
def test_wrong_inputs(weir, arguments, message):
    result = weir("local", "enrich", *arguments)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2 and message in line


def test_late_records_are_told_with_their_place(weir, tmp_path):
    view = '{"page": "p", "time": %d}'
    (tmp_path / "one").write_text(f"{view % 1000}\n{view % 61000}\n")
    (tmp_path / "two").write_text(f"{view % 62000}\n{view % 2000}\n")
    result = weir("local", "pageviews", "one", "two")
    assert result.stderr.decode() == f"weir: two, line 2: set aside (late): {view % 2000}\n"
    assert [json.loads(line[2:])["count"] for line in result.stdout.splitlines()] == [1, 2]


def test_a_join_owes_nothing_to_timing(weir, tmp_path):
    dice = random.Random(1)
    for name in ["orders", "payments"]:
        (tmp_path / name).write_text("".join(
            json.dumps({"order": str(dice.randrange(3000)), "customer": "c", "amount": number,
                        "time": 1_000_000 + 1000 * number + dice.randrange(90_000)}) + "\n"
            for number in range(5000)))
    results = [weir("local", "orders", "orders", "payments=payments", f"task.commit.ms={interval}")
               for interval in [1, 20, 60000]]
    assert results[0].returncode == 0 and results[0].stdout and b"(late)" in results[0].stderr
    assert len({(result.stdout, result.stderr) for result in results}) == 1


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_line_ends(weir, tmp_path, end):
    # The first line's end begins at the last byte of the first read.
    lines = [b"x" * ((256 << 10) - 1), b"a", b"", b"b"]
    (tmp_path / "text").write_bytes(b"".join(line + end for line in lines))
    result = weir("local", "copy", "text")
    assert result.stdout == b"".join(line + b"\n" for line in lines)


def test_a_table_with_other_separators_is_refused(weir, tmp_path):
    (tmp_path / "rows").write_bytes(b"a\tone\n\nb,two\n")
    result = weir("local", "enrich", "table=rows", stdin=b"b\tv\n")
    assert (result.returncode, result.stdout) == (2, b"")
    assert result.stderr.startswith(b"weir: rows, line 3 has no tab")


def test_empty_lines_after_the_last_event_are_none(weir):
    view = b'{"page": "p", "time": 1000}\n'
    result = weir("local", "pageviews", "task.dead.letter=dead",
                  stdin=view + b"\n" + view + b"\n\n")
    assert json.loads(result.stdout[2:])["count"] == 2
    [line] = result.stderr.splitlines()
    assert line.startswith(b"weir: stdin, line 2: set aside")
