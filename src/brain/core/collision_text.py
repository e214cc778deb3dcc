"""How an agent is warned of a change to its file that another work tree has not merged."""

from datetime import UTC, datetime

from brain.core.quoting import name
from brain.schemas.worktrees import Collision

_TEXTS = {
    "heading": (
        "Unmerged changes elsewhere, with which an edit here may conflict:",
        "别处有尚未合并的改动，在此编辑可能与之冲突：",
    ),
    "worktree": (
        "{file} is {change} on branch {branch} in another worktree ({state}), {who}.",
        "{file} 在另一个工作树的分支 {branch} 上{change}（{state}），{who}。",
    ),
    "clone": (
        "{file} is {change} on branch {branch} in another clone (unmerged as of {at}), {who}.",
        "{file} 在另一个克隆的分支 {branch} 上{change}（截至 {at} 尚未合并），{who}。",
    ),
    "added": ("added", "已新增"),
    "changed": ("changed", "已修改"),
    "deleted": ("deleted", "已删除"),
    "committed": ("committed, not merged", "已提交，未合并"),
    "uncommitted": ("not committed", "未提交"),
    "editor": ("by {editor}", "编辑者是 {editor}"),
    "latest": ("where {latest} worked last", "最近在那里工作的是 {latest}"),
    "both": (
        "by {editor}; {latest} worked there last",
        "编辑者是 {editor}；最近在那里工作的是 {latest}",
    ),
    "nobody": ("where no agent is known to work", "不知道哪个智能体在那里工作"),
}


class Wording:
    """`editor` announced an edit of the file there, and `latest` was the last at work there."""

    def __init__(self, language: str) -> None:
        self._texts = {key: texts[language == "zh"] for key, texts in _TEXTS.items()}
        self.heading = self._texts["heading"]

    def in_worktree(self, found: Collision, editor: str | None, latest: str | None) -> str:
        state = self._texts["committed" if found.committed else "uncommitted"]
        return self._line("worktree", found, editor, latest, state=state)

    def in_clone(self, found: Collision, editor: str | None, latest: str | None, at: float) -> str:
        moment = datetime.fromtimestamp(int(at), UTC).isoformat()
        return self._line("clone", found, editor, latest, at=moment)

    def _line(
        self, where: str, found: Collision, editor: str | None, latest: str | None, **more: str
    ) -> str:
        if editor:
            known = "editor" if latest in (None, editor) else "both"
        else:
            known = "latest" if latest else "nobody"
        who = self._texts[known].format(editor=name(editor or ""), latest=name(latest or ""))
        return self._texts[where].format(
            file=name(found.file),
            change=self._texts[found.change],
            branch=name(found.branch),
            who=who,
            **more,
        )
