"""What a file is for, going by its path alone. Most work is on source, whatever else matches."""

import re
from enum import StrEnum


class Role(StrEnum):
    SOURCE = "source"
    TEST = "test"
    DOC = "doc"
    DATA = "data"
    """Settings, build files, templates, translations and the like."""
    ASIDE = "aside"
    """Code beside the product's own: examples, benchmarks, and what is vendored or generated."""


# The first that fits decides. What none fits is source, so no language has to be listed.
_BY_PATH = {
    Role.TEST: r"""(^|/)(tests|__tests__|testdata|test_data|fixtures|__snapshots__|src/test)/
        | ^(test|testing|spec|e2e)/ | (^|/)(test_[^/]*|conftest\.py)$ | [_.-](test|spec)\.\w+$
        | (?-i:[a-z](Tests?|Spec)\.\w+$) | \.tests?/""",
    Role.DOC: r"""\.(md|mdx|rst|txt|adoc|org|pod|rdoc)$(?<!cmakelists\.txt)(?<!requirements\.txt)
        | ^(docs?|documentation|man)/
        | (^|/)(change|news|history|authors|readme|licen[sc]e|copying)[^/.]*$""",
    Role.ASIDE: r"""(^|/)(\w*_)?(examples?|samples|demos?|bench|benches|benchmarks?|test)/
        | (^|/)_?(vendor|vendored|third_?party|node_modules|extern|generated)/ | ^(deps|dist)/
        | [._-](min|bundle|generated|gen|pb|pb2|pb2_grpc)\.\w+$ | -\d+\.\d+[\d.]*\.js$""",
    Role.DATA: r"""(^|/)\.?[^/.]*$ | ^\. | ^setup\.py$ | ^[^/]*\.config\.\w+$
        | \.(jsonl?|ya?ml|toml|ini|cfg|conf|xml|csv|tsv|dat|lock|sum|mod|properties|in|map|log|out
            |html?|css|svg|png|jpe?g|gif|ico|pdf|woff2?|ttf|zip|gz|pot?|mo|ipynb|patch|diff|snap
            |txt|\w+_t|tmpl|tpl|j2|jinja2?|tex|sty|bib|gradle|cmake)$""",
}
_PATTERNS = {role: re.compile(rule, re.VERBOSE | re.IGNORECASE) for role, rule in _BY_PATH.items()}

# In a report's title these words say where the work is. The looser ones more often name what the
# product deals with, as in a test runner's or a documentation tool's reports.
_PLAINLY = {
    Role.TEST: r"flaky|flakiness|^tests?:|(add|missing|unit|integration) tests?|test coverage",
    Role.DOC: r"readme|changelog|release notes|typos?|^docs?:",
    Role.DATA: r"ci|dockerfile|makefile|bump",
}
_LOOSELY = {
    Role.TEST: r"tests?|specs?|fixtures?|test_\w+|测试",
    Role.DOC: r"docs?|documentation|document(ed)?|guide|tutorial|manual|文档",
    Role.DATA: r"config(uration)?|workflows?|templates?|translations?|css|dependenc(y|ies)|配置",
    Role.ASIDE: r"examples?|samples?|demos?|benchmarks?|vendor(ed)?|generated|示例",
}


def role_of(path: str) -> Role:
    return next((role for role, rule in _PATTERNS.items() if rule.search(path)), Role.SOURCE)


def asked_about(title: str, *, has_body: bool) -> set[Role]:
    return {
        role
        for rules in ([_PLAINLY] if has_body else [_PLAINLY, _LOOSELY])
        for role, rule in rules.items()
        if re.search(rf"(?<![a-z_])({rule})(?![a-z_])", title.lower())
    }
