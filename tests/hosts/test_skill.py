import re


def test_another_skill_in_a_shared_folder_is_kept_until_the_last_host_goes(user):
    skill = user.write(".agents/skills/brain/SKILL.md", "---\nname: brain\nversion: 1.2.0\n---\n")
    user.write(".agents/skills/brain/scripts/a.js", "mine")
    (user.home / ".cursor").mkdir()
    (user.home / ".cursor/skills").symlink_to("../.agents/skills")
    before = user.files()
    assert "Nothing to change" in user.brain("uninstall", "codex")

    user.brain("install", "codex")
    user.brain("install", "cursor")
    assert list(user.files(".agents/skills")) == [skill]
    assert (user.home / ".agents/brain-skill.before-brain/scripts/a.js").read_text() == "mine"
    assert "cursor uses it too" in user.brain("uninstall", "codex")
    assert "brain_inject" in skill.read_text(encoding="utf-8")
    user.brain("uninstall", "cursor")
    assert user.files() == before


def test_both_skills_meet_the_spec_and_teach_the_same_calls(user):
    skill, taught = user.home / ".cursor/skills/brain/SKILL.md", []
    for language in ("en", "zh"):
        user.brain("install", "cursor", BRAIN_LANGUAGE=language)
        text = skill.read_text(encoding="utf-8")
        assert re.match(r"---\nname: brain\ndescription: [^\n:]{1,1024}\n", text)
        assert len(re.findall(r"^## \d", text, re.MULTILINE)) == 6
        taught.append(sorted(re.findall(r"`([^`]+)`", text)))
    assert taught[0] == taught[1]

    skill.write_text(f"{text}Mine.", encoding="utf-8")
    user.brain("uninstall", "cursor")
    assert (user.home / ".cursor/brain-skill.brain-backup").read_bytes().endswith(b"Mine.")
