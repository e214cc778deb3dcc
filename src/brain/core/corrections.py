"""Finds in a user's words a rule that is meant to last, as opposed to steering for the moment."""

import re

from brain.core.private_spans import LEFT_OUT
from brain.core.tokens import terms

_LONGEST_PROMPT = 700
"""In a longer one, "never" belongs to a specification or to pasted text."""
LONGEST_RULE = 300
_MOST_LINES = 6

_FENCED = re.compile(r"```.*?(?:```|$)|<(\w[\w-]*)[^>]*>.*?</\1>", re.DOTALL)
_PASTED_LINE = re.compile(r"\s{2,}|\t|[>#$|+*\[{-]|//|\d+[.:)]|[\w./-]+:\d|(?:[A-Z]{4,}|\w*Error):")
_INTRODUCES_PASTE = re.compile(
    r"(?i)\b(?:says?|said|reads?|wrote|prints?|output|log|message|error|this|following|text"
    r"|translate|write|add|comment|readme|docs?)\b[^:\n]{0,40}:(?:\s|$)"
    r"|(?:写着|写道|说|如下|提示|翻译|输出|报错)[^：\n]{0,12}[：:]"
)
_SPEAKS_OF_A_RULE = re.compile(r"(?i)remember|rule|future|from now|convention|记住|以后|规")
_QUOTATION = re.compile(
    r'"[^"]* [^"]* [^"]*"|“[^”]{6,}”|「[^」]*」|(?<!\w)\'[^\']* [^\']* [^\']*\''
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|\n")
_OBJECTION = re.compile(
    r"(?i)(?:(?:no+|nope|nah|wrong|stop|wait|ugh|actually|again|hey|argh|not like that|hold on"
    r"|(?:that'?s|that is|this is) (?:wrong|not right|incorrect)|i (?:already )?(?:told you|said))"
    r"(?: no)*(?:\s*[,.!:;—–]+\s*|\s+-+\s+|\s+(?=never|don|do not|we |always|use )|$)"
    r"|(?:不对|不是|不行|错了|不|停|等等|等一下|喂)[，,。！!\s]+)+"
)
_COURTESY = re.compile(
    r"(?i)(?:(?:please|pls|also|and|but|ok(?:ay)?|oh|btw|by the way|fyi|note|remember(?: that| to)?"
    r"|reminder|keep in mind(?: that)?|thanks|just|yes|for the record)\b[,:]?\s+"
    r"|(?:请|另外|还有|记住|记得|注意|对了)[，,：:\s]*)+"
)
_QUESTION = re.compile(
    r"(?i)[?？]\W*$|[吗呢么]\W*$|为什么|是不是|要不要|能不能|怎么"
    r"|^(?:why|how|what|which|where|who|should|shall|can|could|would|is|are|does|did|do (?!not))\b"
)
# From here on, most of the patterns are for a sentence in lower case.
_FOR_NOW = re.compile(
    r"\b(?:for now|right now|just now|yet|today|tonight|this time|for the moment|at the moment"
    r"|(?:for|in|on) this (?:one|task|pr|change|commit|fix|run|session|test|case|ticket|step|turn)"
    r"|until (?:i|we)\b|this once|never ?mind|(?:do not|don'?t) (?:worry|bother|know|think|care"
    r"|understand|see|get|mind|like|forget(?! that)|stop|need)|the other (?:one|file)|maybe|perhaps"
    r"|i (?:guess|wonder))\b"
    r"|暂时|先别|先不|这次|今天|现在|目前|这一次|不用管|没关系|不要紧|别急|别担心"
)
_LASTING = re.compile(
    r"\b(?:from now on|going forward|in (?:the )?future|next time|as a rule|ever again"
    r"|(?:our|house|team) (?:convention|policy|rule|standard)"
    r"|the (?:convention|policy|rule) (?:here )?is|by convention|under no circumstances)\b"
    r"|以后|今后|从现在[起开]|下次|一律|任何时候|我们的?(?:约定|规范|规定)"
)
_RECALLS = re.compile(
    r"(?i)\b(?:i(?:'ve| have)? (?:already )?told you|remember[:,]|remember that)|记住|说过"
)
_HERE = re.compile(
    r"\b(?:in|for|on) (?:this|our) (?:repo\w*|project|code ?base|team|monorepo)\b"
    r"|(?:这个|本|我们的?)(?:项目|仓库|团队)"
)
_CLAUSE = r"(?:^|[,;:—–] *| - |\b(?:so|and|but|repo|project) )(?:please |just )?"
# "Never edit", but not "never works", "always failing" or "never seen".
_VERB = r"(?!(?:\w+[^s\W]s|\w{2,}[^e\W]ed|\w{3,}ing|seen|been|had|got|saw|heard|the|an?)\b)[a-z]"
_ALWAYS = re.compile(
    rf"{_CLAUSE}(?:make sure (?:to )?)?"
    r"(?:(?:you|we) (?:should |must |can |need to |have to )?)?"
    rf"(?:never(?: ever)?|always|(?:do not|don'?t) ever) (?!get |see |end up ){_VERB}"
    r"|\b(?:is|are) (?:off[- ]limits|forbidden|banned|not allowed|append-only)"
    r"|, always\W*$"
    r"|禁止|严禁|绝不|绝对不|千万[不别]|不许|不准(?!确)|不允许|不得(?!不)|永远(?:不要|别|不能|要|用)"
    r"|(?:每次|所有).{0,20}(?:都要|都得|必须)"
)
_WE = re.compile(
    rf"{_CLAUSE}(?:we|this (?:repo\w*|project|code ?base))"
    r"(?: (?:only |do not |don'?t |doesn'?t |no longer )?(?:use|prefer|allow|keep(?! \w+ing)|put"
    r"|write|name|follow|indent|deploy|squash|rebase|pin|store|commit|run(?! out| into)|support"
    r"|require|push|merge|edit|mock)s?\b"
    r"|(?:'re| are) (?:on|using) )|\bi prefer\b|我们[^，。]{0,6}用|统一[用使放]"
)
_CONTRAST = re.compile(
    r"[,;] not\b|\b(?:instead|rather than|over|only|don'?t|do not|no longer|here)\b"
    r"|不是|不用|不要|而非|别用|统一|只用|都用"
)
_FORBIDS = re.compile(
    rf"{_CLAUSE}(?:(?:do not|don'?t)(?= )|avoid|stop(?= \w+ing)|quit(?= \w+ing)|no \w+(?: \w+)? in"
    r"|no .+ without"
    r"|you (?:must not|mustn'?t|shouldn'?t|should not|can'?t|cannot|may not))\b"
    r"|不要|(?<![特区分类级识个告])别(?![的人处名])|不能(?![^，,]*了)|不可以"
)
_DEMANDS = re.compile(
    r"\b(?:must|ha(?:ve|s) to|should|needs?|go(?:es)? (?:in|under|through|next)"
    r"|(?:belong|live)s? (?:in|under|next)|(?:is|are) (?:auto-?)?generated)\b"
    r"|必须|都要|应该|要放|放在"
)
_PREFERS = re.compile(
    rf"{_CLAUSE}(?:use|prefer) .+(?:,? not |instead of |rather than | over |, never )"
    r"|(?:do not use|don'?t use|stop using) .+[,;] (?:we )?use "
    r"|用.{1,30}(?:不要|别|不用|而不是|而非)|(?:不要|别)用.{1,30}用"
)
_IMPERATIVE = re.compile(
    rf"{_CLAUSE}(?:use|run|put|keep|write|prefer|add|ask|make sure)\b|[用要都先请]"
    r"|^(?:our|the) \w+ (?:here )?is\b"
    r"|^(?:from now on|going forward|in (?:the )?future|next time),? (?!i\b|it\b|we'll)"
)
_GENERAL = re.compile(
    r"\b(?:directly|by hand|manually|(?:any|every)where|anything (?:in|under)|any(?! of)|every"
    r"|again|ever|globally|without (?:asking|running)|(?:to|on) (?:main|master|prod\w*)|generated"
    r"|vendored|force.push|files (?:in|under)|in (?:\w+ )?(?:tests|production|commit messages))\b"
    r"|\w/(?:\*+)?(?:[\s,.;`]|$)|\*\.\w"
    r"|(?:不要|不能|别)[^，,]*(?:直接|手动|手改)|任何|所有|[要别]再|生成的"
)
_OF_A_KIND = re.compile(
    r"(?:all|every|each) |.*都[要得]|(?:\w+ )?\w+[^s\W]s (?:must|should|go|ha|belo|li)"
)
_HABIT = re.compile(r"(?:stop|quit) (?:using|adding|committing|creating|putting|writing|editing) ")
_REASON = re.compile(
    r"(?i)\b(?:because|since|it'?s|it is|they'?re|they are|it (?:takes|breaks|gets|wipes))\b"
    r"|因为|否则|它是|那是|会被"
)
_POINTS = re.compile(
    r"^(?:[^\s,;]+ ){1,3}(?:that|this|it|those|these|them)\b(?! (?:repo|project|code))"
    r"|\bthe (?:other|first|second|last|previous|same)\b|\b(?:this|that) (?:one|line|function)\b"
    r"|(?:这个|那个|这里|那里|这行|这样|那样|另一个|第[一二三])(?!项目|仓库)"
)
_A_TASK = re.compile(
    r"(?i)(?:fix|add|implement|refactor|write|create|make(?! sure)|update|build|change|rename"
    r"|remove|investigate|find|review|explain|check|look|debug|can you|could you)\b"
    r"|帮我|修复|实现|添加|重构"
)
_WORDING = frozenset(
    terms(
        """never ever always don not no dont please stop avoid must directly hand manually
        again anything file files folder directory under now going forward future repo project
        instead rather edit touch modify change"""
    )
)
_NEGATION = re.compile(r"(?i)\b(?:never|not|don'?t|stop|avoid|instead|rather)\b|[不别禁]")


def lasting_rule(prompt: str, *, objects: bool = False) -> str | None:
    """The sentences that state it. `objects` if these words came with the refusal of a tool."""
    if len(prompt := _FENCED.sub("\n", prompt).strip()) > _LONGEST_PROMPT:
        return None
    rules, in_task = [], False
    sentences = _own_sentences(prompt.replace("\u2019", "'"))
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=False):
        recalled = bool(_RECALLS.search(sentence))
        if objection := _OBJECTION.match(sentence):
            objects, sentence = True, sentence[objection.end() :]
        if courtesy := _COURTESY.match(sentence):
            sentence = sentence[courtesy.end() :]
        objects = objects or recalled
        explained = recalled or bool(_REASON.search(sentence) or _REASON.match(following))
        if _is_rule(sentence, objects=objects, explained=explained, in_task=in_task):
            is_reason = _REASON.match(following) and not _QUESTION.search(following)
            rules += [sentence, following] if is_reason else [sentence]
        elif not objects:
            in_task = in_task or bool(_A_TASK.match(sentence))
    rule = " ".join(dict.fromkeys(rules)).rstrip(".!。！ ")
    if not rule or len(rule) > LONGEST_RULE or LEFT_OUT in rule or "[REDACTED" in rule:
        return None
    return rule[0].upper() + rule[1:] if _starts_with_a_word(rule) else rule


def _starts_with_a_word(rule: str) -> bool:
    """As opposed to a name such as `pnpm` or `dist/`, whose case matters."""
    return bool(
        re.match(r"(?:never|always|don'?t|do|we|use|stop|avoid|you|from|in|the|i)\b ", rule)
    )


def _own_sentences(prompt: str) -> list[str]:
    paste = _INTRODUCES_PASTE.search(prompt)
    if paste and not _SPEAKS_OF_A_RULE.search(prompt[: paste.end()]):
        prompt = prompt[: paste.start()]
    lines = [line for line in prompt.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        return []
    own = "\n".join(line for line in lines if not _PASTED_LINE.match(line))
    return [sentence.strip() for sentence in _SENTENCE_END.split(own) if sentence.strip()]


def _is_rule(sentence: str, *, objects: bool, explained: bool, in_task: bool) -> bool:
    words = _QUOTATION.sub("it", sentence).lower()
    forms = [form.search(words) for form in (_FORBIDS, _PREFERS, _DEMANDS, _ALWAYS, _WE)]
    forbids, prefers, demands, always, ours = forms
    lasting, here = _LASTING.search(words), _HERE.search(words)
    if not (any(forms) or lasting or here) or _QUESTION.search(words) or not rule_key(words):
        return False
    if _FOR_NOW.search(words.replace("从现在", "")):
        return False
    if lasting:
        return any(forms) or bool(_IMPERATIVE.search(words))
    if _A_TASK.match(words) or _POINTS.search(words):
        return False
    if here and (any(forms) or objects or re.search(r"\b(?:all|every|only)\b", words)):
        return True
    general, contrast = _GENERAL.search(words), _CONTRAST.search(words)
    if in_task:  # What follows a task is most often a condition of that task.
        return bool((always and (general or words.startswith("never"))) or (ours and contrast))
    if always or (ours and (objects or contrast or words.startswith("this "))):
        return True
    if prefers:
        return bool(general or explained or forbids or _names_tools(words))
    if forbids:
        return bool(general or (objects and explained) or _HABIT.match(words))
    return bool(objects and demands and (general or _OF_A_KIND.match(words)))


def _names_tools(sentence: str) -> bool:
    """As "use pnpm, not npm" does. With "the" or a number, the choice is about one place."""
    return not re.search(r"(?i)\b(?:the|an?|\d+)\b|\w\.\w{1,4}\b", sentence)


def rule_key(rule: str) -> tuple[str, ...]:
    """Equal for two wordings of one rule. Empty if it names nothing, as "never do that again"."""
    rule = re.sub(
        "不要|不能|不许|不准|禁止|永远|以后|直接|手动|修改|[别改请再了]", " ", said := rule
    )
    subject = [term for term in dict.fromkeys(terms(rule)) if term not in _WORDING]
    return (*subject, "not" if _NEGATION.search(said) else "do") if subject else ()
