"""Tokens that their issuers mark with a prefix, and that therefore need no label.

Lengths are lower bounds, set under the issuer's own, so that a longer format is still caught.
"""

from collections.abc import Iterator
from string import ascii_letters, digits

from brain.core.redaction.rules import WORD_START, Rule, Secret, matching, preceded, regex
from brain.core.redaction.values import is_placeholder, is_words

_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-fA-F]"
_URL_SAFE = r"[\w-]"
_BASE64 = r"[\w+/=-]"

# Kind, prefixes, and what follows the prefix.
_FORMATS = (
    ("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    ("alibaba-key", "LTAI", _ALNUM + "{12,}"),
    ("anthropic-key", "sk-ant-", r"[a-z]{2,8}\d\d-[\w-]{20,}"),
    ("artifactory-key", "AKCp cmVmd", _ALNUM + "{55,}"),
    ("atlassian-token", "ATATT ATCTT BBDC-", _BASE64 + "{32,}"),
    ("aws-access-key", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}(?![A-Z0-9])"),
    ("aws-bedrock-key", "ABSK bedrock-api-key-", _BASE64 + "{100,}"),
    ("azure-key", "AccountKey= SharedAccessKey=", r"([\w+/]{40,}=*)"),
    ("brain-token", "brain_", r"(?=[\w-]{0,42}[A-Z])[\w-]{43}(?!\w)"),
    ("brevo-key", "xkeysib-", _URL_SAFE + "{64,}"),
    ("buildkite-token", "bkua_ bkaa_ bkar_ bkct_ bkpt_", _URL_SAFE + "{40,}"),
    ("cerebras-key", "csk-", _ALNUM + "{40,}"),
    ("circleci-token", "CCIPAT_ CCIPRJ_", r"\w{50,}"),
    ("cloudflare-token", "cfut_ cfat_", _ALNUM + "{40,}"),
    ("databricks-token", "dapi", _HEX + r"{32,}(?:-\d)?"),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", _ALNUM + "{40,}"),
    ("discord-webhook", "discord.com/ discordapp.com/", r"api/webhooks/\d{1,20}/([\w-]{40,})"),
    ("docker-token", "dckr_pat_ dckr_oat_ SWMTKN-1-", _URL_SAFE + "{20,}"),
    ("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", r"(?:[\w-]{2,35}\.)?[A-Za-z0-9]{40,}"),
    ("dynatrace-token", "dt0c01.", r"\w{24}\.\w{60,}"),
    ("figma-token", "figd_", _URL_SAFE + "{36,}"),
    ("fly-token", "fo1_ fm1a_ fm1r_ fm2_", _BASE64 + "{40,}"),
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{30,}"),
    ("github-token", "github_pat_", r"\w{50,}"),
    (
        "gitlab-token",
        "glpat- gldt- glrt- glptt- glcbt- gloas- glft- glffct- glimt- glagent- glsoat- GR1348941",
        r"[\w-]{20,}(?:\.\w\w\.?\w{7,9}\b)?",
    ),
    ("google-key", "AIza", _URL_SAFE + "{35,}"),
    ("google-key", "GOCSPX- ya29.", r"(?:c\.)?[\w-]{24,}"),
    ("grafana-token", "glsa_ glc_", _BASE64 + "{32,}"),
    ("groq-key", "gsk_", _ALNUM + "{32,}"),
    ("heroku-key", "HRKU-", _URL_SAFE + "{36,}"),
    ("huggingface-token", "hf_ api_org_", _ALNUM + "{34,}"),
    ("jwt", "eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.[\w-]{3,}+\.[\w-]*+(?:\.[\w-]{16,}+){0,3}"),
    ("langsmith-key", "lsv2_pt_ lsv2_sk_", r"\w{32,}"),
    ("linear-key", "lin_api_", _ALNUM + "{32,}"),
    ("neon-key", "napi_", _ALNUM + "{60,}"),
    ("notion-token", "ntn_", _ALNUM + "{40,}"),
    ("npm-token", "npm_", _ALNUM + "{36,}"),
    ("nvidia-key", "nvapi-", _URL_SAFE + "{56,}"),
    ("onepassword-token", "ops_eyJ", _BASE64 + "{100,}"),
    ("openai-key", "sk-", r"(?:(?:proj|svcacct|admin|or-v1)-[\w-]{32,}|[A-Za-z0-9]{32}[\w-]*)"),
    ("openshift-token", "sha256~", _URL_SAFE + "{43,}"),
    ("perplexity-key", "pplx-", _ALNUM + "{40,}"),
    ("pinecone-key", "pcsk_", r"\w{60,}"),
    ("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", _BASE64 + "{32,}"),
    ("posthog-key", "phx_", _URL_SAFE + "{40,}"),
    ("postman-key", "PMAK-", _URL_SAFE + "{50,}"),
    ("prefect-key", "pnu_", _ALNUM + "{36,}"),
    ("pulumi-token", "pul-", _HEX + "{40,}"),
    ("pypi-token", "pypi-AgE", _URL_SAFE + "{50,}"),
    ("render-key", "rnd_", _ALNUM + "{28,}"),
    ("replicate-token", "r8_", _ALNUM + "{36,}"),
    ("rubygems-key", "rubygems_", _HEX + "{48,}"),
    ("sendgrid-key", "SG.", r"[\w-]{22}\.[\w-]{43,}"),
    ("sentry-token", "sntrys_ sntryu_", _BASE64 + "{60,}"),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", _ALNUM + "{32,}"),
    ("slack-token", "xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", r"\d[A-Za-z0-9-]{10,}"),
    ("slack-webhook", "hooks.slack.com/", r"[a-z]{8,9}/(T[\w/]{20,})"),
    ("sourcegraph-token", "sgp_", r"\w{40,}"),
    ("square-token", "sq0atp- sq0csp-", _URL_SAFE + "{22,}"),
    ("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", _ALNUM + "{16,}"),
    ("supabase-key", "sbp_ sb_secret_", _URL_SAFE + "{30,}"),
    ("tailscale-key", "tskey-", _URL_SAFE + "{24,}"),
    ("tencent-key", "AKID", _ALNUM + "{32,}"),
    ("together-key", "tgp_v1_", _URL_SAFE + "{40,}"),
    ("twilio-key", "SK", "[0-9a-f]{32}(?![A-Za-z0-9])"),
    ("vault-token", "hvs. hvb. hvr.", _URL_SAFE + "{20,}"),
    ("vercel-token", "vcp_ vci_ vca_ vcr_ vck_", _URL_SAFE + "{50,}"),
    ("wandb-key", "wandb_v1_", r"\w{70,}"),
    ("xai-key", "xai-", r"(?:[A-Za-z0-9]{32}|[\w-]{70})[\w-]*"),
)
# Kind, the mark within the token, and what stands before and after the mark.
_MARKED_WITHIN = (
    ("azure-key", "Q~", WORD_START + r"[\w~.]{3}\d", r"[\w~.-]{31,34}(?![\w~])"),
    ("telegram-token", ":AA", r"(?<!\d)\d{8,12}", _URL_SAFE + "{32,}"),
    ("terraform-token", ".atlasv1.", _ALNUM + "{14}", _BASE64 + "{60,}"),
)
# Turns each character that a token may hold into `w`, which is far quicker than a pattern.
_IN_TOKEN = (ascii_letters + digits + "_.~+/=-").encode()
_OUTLINE = bytes.maketrans(_IN_TOKEN, b"w" * len(_IN_TOKEN))


def may_hold_token(text: str) -> bool:
    """Most texts have no word as long as the shortest token, and are spared all these rules."""
    if len(text) > 2000:
        return True
    words = text.encode("ascii", "replace").translate(_OUTLINE)
    return b"w" * 16 in words and bool(regex(r"[\w-]{16}|[\w.~+/=-]{30}").search(text))


def _is_no_token(found: str) -> bool:
    """A placeholder, or a name that starts like a token: `hvs.lookup_by_accessor_id`."""
    is_name = is_words(found) and not regex(r"[A-Za-z0-9]{20}|\d{6}").search(found[:200])
    return is_name or is_placeholder(found)


def _marked_within(kind: str, mark: str, before: str, after: str) -> Rule:
    def find(text: str, at: int) -> Iterator[Secret]:
        head = text.startswith(mark, at) and preceded(text, at, before, 20)
        if head and (tail := regex(after).match(text, at + len(mark))):
            yield Secret(head.start(), tail.end(), kind)

    return mark.lower(), find


RULES = [
    rule
    for kind, prefixes, rest in _FORMATS
    for prefix in prefixes.split()
    for rule in matching(
        kind, prefix.lower(), WORD_START + prefix.replace(".", r"\.") + rest, _is_no_token
    )
] + [_marked_within(*form) for form in _MARKED_WITHIN]
