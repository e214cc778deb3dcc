from hypothesis import given
from hypothesis import strategies as st

from brain.core.file_names import FileNames


@given(st.lists(st.integers(0, 3), max_size=20))
def test_every_earlier_name_leads_to_the_latest(moved):
    names, renames = [[f"{file}-0"] for file in range(4)], []
    for step, file in enumerate(moved, 1):
        renames.append({names[file][-1]: f"{file}-{step}"})
        names[file].append(f"{file}-{step}")
    known = FileNames(renames)
    for own in names:
        assert {known.latest(name) for name in own} == {own[-1]}
        assert all(set(known.all_of(name)) == set(own) for name in own)


def test_a_file_that_moves_back_keeps_its_name():
    assert FileNames([{"a": "b"}, {"b": "a"}]).latest("a") == "a"
