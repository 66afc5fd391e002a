import pytest

from dalitf_reports.errors import InputError
from dalitf_reports.storage.files import read_text, write_atomically


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_alike_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "a").write_bytes(f"é{newline}b".encode(encoding))
    assert read_text(tmp_path / "a", limit=100) == "é\nb"


@pytest.mark.parametrize(
    ("data", "cause"), [(b"a\n\xff", "line 2 is not UTF-8"), (b"a" * 11, "larger than the limit")]
)
def test_unreadable_text_is_refused_with_the_cause(tmp_path, data, cause):
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path / "a", limit=10)


def test_a_failed_write_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    write_atomically(tmp_path / "a", b"old")
    with pytest.raises(TypeError):
        write_atomically(tmp_path / "a", "not bytes")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
