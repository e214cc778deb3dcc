import pytest

from brain.hosts import skill
from brain.hosts.changes import Plan


@pytest.mark.parametrize("edit", [b"", b"Mine"])
@pytest.mark.parametrize("language", skill.LANGUAGES)
def test_a_releases_skill_is_backed_up_only_if_it_was_edited(release, tmp_path, language, edit):
    shipped = release / "brain/hosts/skills" / language / "brain/SKILL.md"
    (folder := tmp_path / "skills/brain").mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(shipped.read_bytes() + edit)
    skill.uninstall(plan := Plan(), folder.parent)
    list(plan.carry_out())
    assert not folder.exists() and skill.backup(folder.parent).exists() == bool(edit)
