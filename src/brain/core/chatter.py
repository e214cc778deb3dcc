"""Tells a prompt that only steers the conversation from one that has a subject.

Such a prompt is so short that any note with its one word would seem to answer it.
"""

import re

from brain.core.tokens import literals, terms

# Assent and refusal, courtesy, going on and stopping, and words that point back at earlier turns.
_CONVERSATION = """ok okay k y n yes yeah yep yup sure right alright correct agreed fine good great
    nice cool perfect awesome excellent lgtm no nope not don doesn didn isn wrong hmm oh ah huh well
    thanks thank thx ty cheers please pls sorry hi hello hey bye morning evening much lot
    continue proceed resume go ahead carry keep next now then again try retry redo undo stop
    wait hold never mind done finish let us look sound seem make sense work got get see think
    know understand really still also all one more same other rest before thing way
    first second last previous both back up"""
# The steps of any piece of work. "Fix the test" is about whichever test was just mentioned.
_ROUTINE = """run rerun test check fix read write add remove save show explain summarize apply
    revert file code change diff error fail pass output result"""
_ENGLISH = frozenset(terms(f"{_CONVERSATION} {_ROUTINE}"))
_CHINESE = re.compile(
    "好的|可以|没问题|没错|不对|不行|不用|是的|谢谢|多谢|感谢|辛苦|麻烦|你好|再见|收到|明白|知道"
    "|继续|接着|然后|下一步|开始|重试|重来|试试|一次|一下|等等|稍等|算了|完成|这样|那样|这个|那个"
    "|运行|测试|检查|修复|修改|解释|保存|文件|代码|报错|结果|一遍"
    "|为什么|[好行对是嗯哦啊呀吧吗呢了的请再试做来先就也还都很不没你我这那停跑看改修]"
)
_ASKS = re.compile(r"\b(?:how|what|where|which|when)\b", re.IGNORECASE)
"""In "how does undo work?" the same words are the subject."""
_LONGEST = 80


def is_chatter(prompt: str) -> bool:
    """Whether nothing is left of it without the words of conversation and of routine steps."""
    if len(prompt) > _LONGEST or literals(prompt) or _ASKS.search(prompt):
        return False
    return _ENGLISH.issuperset(terms(_CHINESE.sub(" ", prompt)))
