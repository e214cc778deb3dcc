"""The credentials are made up, and joined at run time so that no scanner sees one in this file."""

import random
import string

import pytest

from brain.core.redaction import redact, redact_named, redact_together

ALNUM = string.ascii_letters + string.digits
URL_SAFE = ALNUM + "_-"
BASE64 = ALNUM + "+/"
HEX = "0123456789abcdef"
WORD = "hunter" + "2Zq9"


def tokens(rng):
    def run(length, alphabet=ALNUM):
        return "".join(rng.choices(alphabet, k=length))

    return [
        ("aws-access-key", "AK" + "IA" + run(16, string.ascii_uppercase + "234567")),
        ("github-token", "gh" + "p_" + run(36)),
        ("github-token", "github" + "_pat_" + run(22) + "_" + run(59)),
        ("gitlab-token", "gl" + "pat-" + run(20, URL_SAFE)),
        ("slack-token", "xo" + "xb-" + run(12, string.digits) + "-" + run(24)),
        ("stripe-key", "sk" + "_live_" + run(24)),
        ("openai-key", "sk" + "-" + run(48)),
        ("openai-key", "sk" + "-proj-" + run(120, URL_SAFE)),
        ("anthropic-key", "sk" + "-ant-api03-" + run(95, URL_SAFE)),
        ("google-key", "AI" + "za" + run(35, URL_SAFE)),
        ("npm-token", "np" + "m_" + run(36)),
        ("pypi-token", "py" + "pi-AgE" + run(150, URL_SAFE)),
        ("huggingface-token", "h" + "f_" + run(34)),
        ("sendgrid-key", "S" + "G." + run(22, URL_SAFE) + "." + run(43, URL_SAFE)),
        ("twilio-key", "S" + "K" + run(32, HEX)),
        ("telegram-token", run(10, string.digits) + ":A" + "A" + run(33, URL_SAFE)),
        ("alibaba-key", "LT" + "AI" + run(20)),
        ("tencent-key", "AK" + "ID" + run(32)),
        ("jwt", ".".join(["ey" + "J" + run(30), "ey" + "J" + run(60), run(43, URL_SAFE)])),
        ("brain-token", "brain" + "_" + run(43, URL_SAFE)),
        ("groq-key", "gs" + "k_" + run(52)),
        ("xai-key", "xa" + "i-" + run(80)),
        ("digitalocean-token", "do" + "p_v1_" + run(64, HEX)),
        ("vault-token", "hv" + "s." + run(24)),
        ("vault-token", "hv" + "s." + run(95, URL_SAFE)),
        ("docker-token", "dckr" + "_pat_" + run(27, URL_SAFE)),
        ("shopify-token", "shp" + "at_" + run(32, HEX)),
        ("databricks-token", "da" + "pi" + run(32, HEX) + "-2"),
        ("age-key", "AGE-SECRET" + "-KEY-1" + run(58, string.ascii_uppercase + "023456789")),
        ("atlassian-token", "ATA" + "TT3" + run(180, URL_SAFE) + "=" + run(8, HEX)),
        ("azure-key", run(3) + "8Q" + "~" + run(34)),
        ("doppler-token", "dp" + ".st.dev." + run(43)),
        ("grafana-token", "gl" + "sa_" + run(32) + "_" + run(8, HEX)),
        ("linear-key", "lin" + "_api_" + run(40)),
        ("perplexity-key", "pp" + "lx-" + run(48)),
        ("replicate-token", "r8" + "_" + run(37)),
        ("tailscale-key", "ts" + "key-auth-" + run(12) + "-" + run(32)),
        ("terraform-token", run(14) + ".atlas" + "v1." + run(67)),
    ]


def key_lines(name, headers=()):
    rng = random.Random(1)
    body = ["".join(rng.choices(BASE64, k=length)) for length in (64, 64, 64, 8)]
    return ["-----BEGIN " + name + "-----", *headers, *body, "-----END " + name + "-----"]


LABELLED = [
    ("password", "DB_PASSWORD={}\r\nPORT=1", WORD),
    ("password", "POSTGRES_PASSWORD={}", "postgres"),
    ("password", "export DB_PASS='{}'", "a b$c#9"),
    ("password", "db:\n  password: {}\n  port: 1", "swordfish"),
    ("password", 'passphrase = "{}"', "correct horse battery staple"),
    ("password", '{{\\"password\\": \\"{}\\"}}', WORD),
    ("password", 'config["password"] = "{}"', WORD),
    ("password", "mysql --password={} app", WORD),
    ("password", "login --password {} --verbose", WORD),
    ("password", "Server=db;Password={};User Id=app", "p@ss;w0rd"),
    ("password", "The password is {}.", WORD),
    ("password", "**Password:** `{}`", WORD),
    ("password", "数据库密码是 {}，别外传", WORD),
    ("password", "密码是{}请保存", "123456"),
    ("password", "密码：“{}”", WORD),
    ("secret", "密钥：{}。", WORD),
    ("secret", '{{"api_key": "{}", "n": 1}}', HEX * 2),
    ("secret", "aws_secret_access_key = {}", "wJal/K7MD+" * 4),
    ("secret", "/v1?access_token={}&page=2", WORD * 30),
    ("secret", "X-Api-Key: {}", WORD),
    ("secret", "JWT_SECRET={}", "supersecret"),
    ("azure-key", "AccountName=a;AccountKey={};Suffix=b", "Eby8/dM0+x" * 8 + "abcdef=="),
    ("slack-webhook", "https://hooks.slack" + ".com/services/{}", "T0123/B0456/" + WORD * 2),
    ("url-password", "postgresql+asyncpg://app:{}@db:5432/app", WORD),
    ("url-password", "redis://:{}@cache/0 or ask me@example.com", "p@s/s#w:rd"),
    ("url-password", "连接amqp://guest:{}@mq即可", "guest"),
    ("authorization", "curl -H 'Authorization: Bearer {}' x", WORD),
    ("authorization", '{{"authorization": "Basic {}"}}', "dXNlcjpw" + "YXNzd29yZA=="),
]
# Each takes a generated password and a plain word alike.
UNMISTAKABLE = [
    "CREATE USER app WITH PASSWORD '{}';",
    "alter role app\n  with login encrypted password '{}' valid until 'infinity';",
    "CREATE LOGIN app WITH PASSWORD = N'{}';",
    "CREATE USER 'app'@'%' IDENTIFIED BY '{}';",
    "alter user app identified with caching_sha2_password by '{}';",
    "CREATE USER app IDENTIFIED BY {} DEFAULT TABLESPACE users;",
    "SET PASSWORD FOR 'app'@'db' = '{}';",
    "SET PASSWORD = PASSWORD('{}');",
    "psql -c \"ALTER USER app PASSWORD '{}'\"",
    "<server><id>nexus</id><password>{}</password></server>",
    '<wsse:Password Type="text">{}</wsse:Password>',
    "<db.password>\n  {}\n</db.password>",
    "<password><![CDATA[{}]]></password>",
    '<add key="ClearTextPassword" value="{}" />',
    '<property value="{}" name="jdbc.password"/>',
    '<property name="hibernate.connection.password">{}</property>',
    "<name>fs.password</name>\n<value>{}</value>",
    "<key>Password</key>\n<string>{}</string>",
    '<Resource username="app" password="{}"/>',
    "env:\n- name: DB_PASSWORD\n  value: {}\n- name: PORT\n  value: '5432'",
    'env:\r\n  - name: "DB_PASSWORD"\r\n    value: "{}" # staging\r\n',
    "- value: {}\n  name: DB_PASSWORD",
    "- {{name: DB_PASSWORD, value: {}}}",
    '[{{"name": "DB_PASSWORD", "value": "{}"}}]',
    '{{\n  "value": "{}",\n  "name": "DB_PASSWORD"\n}}',
    '{{ name = "DB_PASSWORD", value = "{}" }}',
    'password: str = "{}"',
    'def connect(host: str, password: str | None = "{}"):',
    'DB_PASSWORD: Final[SecretStr] = SecretStr("{}")',
    'password: Annotated[str, "doc"] = Field(default="{}")',
    "private readonly dbPassword: string = '{}';",
    'const PASSWORD: &\'static str = "{}";',
    'let password: String = String::from("{}");',
    'var dbPassword string = "{}"',
    'password := []byte("{}")',
    'val password: String? = "{}"',
    'static const char password[] = "{}";',
    'const char *db_password = "{}";',
    '#define WIFI_PASSWORD "{}"',
    "FROM alpine\nENV DB_PASSWORD {}\nRUN make",
    'ENV DB_PASSWORD "{}"',
    "db.password={}",
    "<db-pass>{}</db-pass>",
    "- name: DB_PASSWORD # main\n  value: {}",
    "ENV PORT=80 \\\n    DB_PASSWORD={}",
    "ARG db_password={}",
    "DB_PASSWORD_PROD={}",
    "password: |\n  {}\nport: 1",
    "curl -u admin:{} https://example.com",
    "curl -sS -X POST 'https://example.com/?a=1&b=2' \\\n  --user 'admin:{}'",
    "curl -sku admin:{} example.com",
    "Run `curl --user=me@example.com:{}` first.",
    'run(["curl", "-u", "admin:{}", url])',
    "mysql -h db -u root -p{} shop",
    "docker exec db mysqldump -uroot -p'{}' shop > shop.sql",
    "用mysql -uroot -p{}登录",
    "sshpass -p {} ssh -p 22 me@host",
    "docker login -u me -p {} registry.example.com",
    "echo {} | docker login -u me --password-stdin",
    "RUN echo 'root:{}' | chpasswd",
    "redis-cli -h cache -a {} ping",
    'mongosh -u app -p "{}"',
    "sqlcmd -S db -U sa -P {}",
    "ldapsearch -x -D cn=admin -w {}",
    "smbclient //host/share -U me%{}",
    "openssl rsa -in a.pem -passin pass:{}",
    "htpasswd -bc .htpasswd me {}",
    "machine example.com login me password {}",
    "machine example.com\n  login me\n  password {}\n\nmachine other",
    "machine localhost password {} login me",
    "default login anonymous password {}",
    "db.example.com:5432:shop:app:{}",
    'echo "*:*:*:app:{}" >> ~/.pgpass',
]
LABELLED += [("password", frame, value) for frame in UNMISTAKABLE for value in (WORD, "swordfish")]
LABELLED += [
    ("password", "CREATE USER app PASSWORD '{}';", "it''s a 9"),
    ("password", "- name: DB_PASSWORD\n  value: {}\n", "correct horse battery"),
    ("password", "DB_PASSWORD={}", "aB(3x)9Z"),
    ("password", "db:15432:shop:app:{}", "a\\:b9!x"),
    ("password", "mysql -u root -p {}", WORD),
    ("password", "[db]\npassword = {}", "hunter2"),
    ("password", "The password for staging is {}.", "hunter2"),
    ("password", "Log in with password {} and go on.", WORD),
    ("password", "curl -u {}: https://example.com", HEX * 2),
    ("secret", "jwt:\n  secret: {}", "correct-horse-42"),
    ("secret", "user=bob pass={}", WORD),
    ("password", "requirepass {}", WORD),
    ("password", 'os.getenv("DB_PASSWORD", "{}")', WORD),
    ("password", 'pool.setPassword("{}");', WORD),
    ("secret", "<apiKey>{}</apiKey>", HEX * 2),
    ("secret", "- name: SERVICE_TOKEN\n  value: {}", HEX * 2),
    ("secret", 'const apiKey: string = "{}";', HEX * 2),
    ("secret", 'let token: &str = "{}";', WORD),
    ("secret", 'SECRET_KEY = "{}"', "supersecret"),
    ("secret", "ENV MAPS_KEY {}", HEX * 2),
    ("secret", "S3_KEY={}", "abc/K7MDxq" * 4),
    ("secret", "aws configure set aws_secret_access_key {}", "wJal/K7MD+" * 4),
    ("secret", '{{"auth": "{}"}}', "dXNlcjpw" + "YXNzd29yZA=="),
]
HARMLESS = [
    "token = tokens[i+1]",
    "token = tokens[-1].strip()",
    "token = self._tokens[pos + 1]",
    "TOKEN=tokens[2*i]",
    "token = lexer.peek(1)",
    "token = (first + 12345678)",
    "token := p.tokens[p.pos-1]",
    "let token = &self.tokens[idx+1];",
    "const token = match?.[1] ?? null",
    "token = offset123 + 1",
    'token = "identifier"',
    'token = r"[-a-z0-9]+"',
    "secret = base64.b64decode(raw)",
    "secret = sha256_digest",
    "password = argv[2]",
    "password = md5(salt+raw)",
    "password = form.password1",
    "check(password=password2)",
    "password: SecretStr",
    "connect({\n  password: chosen,\n})",
    "password = salt+raw",
    "NUM_PASS=1000",
    "HOT_KEY=ctrl+shift+f12",
    "S3_KEY=Q3report2026final.docx",
    "Set the ENV DB_PASSWORD first",
    "password: str = None",
    'def log_in(password: str, realm: str = "staff"):',
    "private_key: ed25519.Ed25519PrivateKey",
    'RESET_PASSWORD = "reset-password"',
    'fields = ["password", "address1"]',
    "if not token:\n    raise_error2()",
    "S3_KEY=reports/2026.csv",
    "S3_KEY=9f86d081884c7d65/photo.heic",
    'S3_KEY = "exports/dt=2026-03-01/part-0001"',
    "REDIS_KEY=user:42:cart",
    "LOCK_KEY=job-k8s-v2",
    "ENV GPG_KEY " + HEX.upper() * 2,
    "ENV PASSWORD_FILE /run/secrets/db",
    "ARG DB_PASSWORD\nRUN make",
    "secretName: app-tls-2026",
    "commits(repo, token=token)[0].sha1",
    "refresh_token: RefreshTokenT,",
    "user_pass = '%s:%s' % pair",
    "Reset password: PROJ-1234 has the details",
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db-v2, key: password}",
    "- name: PORT\n  value: eighty80\n- name: DB_PASSWORD\n  value: $(FROM_VAULT)",
    "<password>${env.DB_PASSWORD}</password>",
    "Usage: login <user> <password> [options2]",
    '<input type="password" name="password" value="">',
    '<label for="password">Passwort</label>',
    "ALTER USER app WITH PASSWORD :'password';",
    "ALTER USER app PASSWORD '%s'",
    '"ALTER USER app PASSWORD \'" + chosen + "\'"',
    "Rows are identified by position.",
    "curl -u user:password https://example.com",
    'curl -u "$USER:$TOKEN" https://example.com',
    "curl -u admin https://example.com",
    "curl example.com && docker run -u app:staff image",
    "mysql -u root -p shop",
    "mysql -h db -P3306 -p$MYSQL_PWD",
    "docker run --name mysql -p3306:3306 mysql:8",
    "find /var/lib/mysql -print",
    "sshpass -f file ssh -p 2222 host",
    "After login run mkdir -p build",
    "The login page password field is too narrow.",
    "On that machine the password expires.",
    "app.py:1204:note:unused:import",
    "2001:4860:a:b:8888",
    "hvs.lookup_by_accessor_identifier",
    "xai-grok-4-fast-reasoning-with-a-long-name",
    "",
    "fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "lease token: 123e4567-e89b-12d3-a456-426614174000",
    "image@sha256:" + HEX * 4,
    "the token expires after 15 minutes",
    "The password is stored in the vault, and the secret is rotated.",
    "password: required",
    "password: str",
    '"password": "must be 8 characters"',
    "token = get_token()",
    "token = self.auth2.token",
    'api_key = os.environ["API_KEY"]',
    "connect(password=password, token=new_token)",
    "password=$DB_PASSWORD",
    "DB_PASSWORD=${DB_PASSWORD:-}",
    "API_KEY=$env:NAME",
    "api_key: <your key>",
    "API_KEY=your-api-key",
    "token: ${{ secrets.TOKEN }}",
    "PASSWORD=\nPORT=5432",
    "max_tokens=2000",
    "private_key: /etc/ssl/site2.pem",
    "PWD=/home/app2",
    "CACHE_KEY=users-v2-list",
    "login --password --verbose2",
    "postgres://app:${PASSWORD}@db/app",
    "http://localhost:8080/users/me@example.com",
    "ssh://git@example.com:22/repo",
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer YOUR_TOKEN",
    "Use Bearer authentication",
    "brain_get_latest_snapshot",
    "brain_" + "a_long_name" * 3 + "_of_a_tool",
    "task-" + HEX * 2,
    "密码是必填项，密钥：见文档，令牌是15分钟过期",
    "It starts with -----BEGIN " + "PRIVATE KEY----- and then some base64.",
    "\n".join(key_lines("PUBLIC KEY")),
]


@pytest.mark.parametrize("frame", ["{}", "use {}.", "用{}登录", 'TOKEN="{}"', "KEY={}", r"a\n{}\n"])
def test_a_token_is_replaced_and_named(frame):
    for kind, token in tokens(random.Random(0)):
        assert redact(frame.format(token)) == (frame.format(f"[REDACTED:{kind}]"), [kind])


@pytest.mark.parametrize(("kind", "frame", "secret"), LABELLED)
def test_only_the_value_of_a_labelled_secret_goes(kind, frame, secret):
    assert redact(frame.format(secret)) == (frame.format(f"[REDACTED:{kind}]"), [kind])


@pytest.mark.parametrize("ended", [True, False])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\n    "])
@pytest.mark.parametrize(
    ("name", "headers"),
    [
        ("PRIVATE" + " KEY", []),
        ("OPENSSH PRIVATE" + " KEY", []),
        ("RSA PRIVATE" + " KEY", ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", ""]),
        ("PGP PRIVATE" + " KEY BLOCK", ["Version: 2", ""]),
    ],
)
def test_a_key_block_goes_whole(name, headers, newline, ended):
    block = newline.join(key_lines(name, headers)[: None if ended else -1])
    assert redact(f"Here: {block}\nKeep this.") == (
        "Here: [REDACTED:private-key]\nKeep this.",
        ["private-key"],
    )


@pytest.mark.parametrize("cut", [2, 3, 4])
def test_either_part_of_a_key_that_was_cut_in_two_goes_and_its_heading_stays(cut):
    lines = key_lines("RSA PRIVATE" + " KEY")
    for part in (lines[:cut], lines[cut:]):
        cleaned, _ = redact("\n".join(["Runbook > Deploy", *part, "Keep this."]))
        assert cleaned == "Runbook > Deploy\n[REDACTED:private-key]\nKeep this."


def test_a_key_in_a_numbered_listing_goes():
    lines = key_lines("PRIVATE" + " KEY")[:4]
    cleaned, _ = redact("\n".join(f"line {n} | {line}" for n, line in enumerate(lines)))
    assert cleaned == "\n".join(f"line {n} | [REDACTED:private-key]" for n in range(4))


@pytest.mark.parametrize("width", [None, 50, 70, 200])
def test_a_key_goes_from_every_item_that_holds_a_piece(width):
    lines = key_lines("PRIVATE" + " KEY")
    whole = " ".join(lines)
    items = [whole[at : at + width] for at in range(0, len(whole), width)] if width else lines
    cleaned, kinds = redact_together(["Save it", *items, "deploy"])
    assert kinds == ["private-key"] and (cleaned[0], cleaned[-1]) == ("Save it", "deploy")
    assert not [line for line in lines[1:-1] if line[:8] in "".join(cleaned)]
    assert not [line for line in lines[1:-1] if line[-8:] in "".join(cleaned)]


def test_a_token_goes_wherever_it_is_cut():
    for kind, token in tokens(random.Random(3)):
        for cut in (2, 12, len(token) // 2):
            marker = f"[REDACTED:{kind}]"
            cleaned, _ = redact_together(["ci", f"use {token[:cut]}", f"{token[cut:]} for CI"])
            assert cleaned == ["ci", f"use {marker}", f"{marker} for CI"]


@pytest.mark.parametrize("following", ["Then deploy", "9fceb02d0 is the fix", "src/a2b.py", "v2"])
def test_the_item_after_a_whole_token_stays(following):
    for kind, token in tokens(random.Random(4)):
        assert redact_together([token, following])[0] == [f"[REDACTED:{kind}]", following]


@pytest.mark.parametrize(
    "items",
    [
        ["- name: DB_PASSWORD", f"value: {WORD}"],
        ["machine example.com", "login me", f"password {WORD}"],
        ["The password is:", WORD],
        ["db password", WORD],
        ["mysql -u root", f"-p{WORD}"],
        ["postgres://app:" + WORD[:3], WORD[3:] + "@db/shop"],
    ],
)
def test_a_secret_goes_when_its_context_is_in_an_earlier_item(items):
    assert WORD[3:] not in "".join(redact_together(items)[0])


def test_harmless_items_stay_whatever_comes_before_them():
    rng = random.Random(5)
    tags = ["password", "token", "api-key", "oauth2", "sprint-12", "security", "k8s", "9fceb02d0"]
    for _ in range(500):
        items = rng.sample(tags, 3) + rng.sample([t for t in HARMLESS if "-----" not in t], 3)
        assert redact_together(items) == (items, [])


@pytest.mark.parametrize(
    ("name", "value", "cleaned"),
    [
        ("db password", "hunter2, until March", "[REDACTED:password], until March"),
        ("db password", "swordfish", "[REDACTED:password]"),
        ("Password for staging:", f" `{WORD}`", " `[REDACTED:password]`"),
        ("数据库密码", f"{WORD}，别外传", "[REDACTED:password]，别外传"),
        ("Maps API key", HEX * 2, "[REDACTED:secret]"),
        ("db password", "Rotate it every 90 days.", None),
        ("Reset password", "auth2.py:42 sends the wrong link", None),
        ("Rotate the token", "PROJ-1234 has the steps", None),
        ("password hashing", "argon2id", None),
    ],
)
def test_a_name_gives_its_value_away(name, value, cleaned):
    assert redact_named(name, value)[0] == (cleaned or value)


@pytest.mark.parametrize("step", ["redeploy", "python3 manage.py reset", "worker2 goes first"])
def test_what_follows_a_title_about_passwords_stays(step):
    assert redact_named("Reset the password", step, is_title=True) == (step, [])


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == (text, [])


def test_a_planted_secret_never_survives_and_a_second_pass_changes_nothing():
    rng = random.Random(27)
    for _ in range(500):
        _, frame, value = rng.choice(LABELLED)
        _, token = rng.choice(tokens(rng))
        parts = [token, frame.format(value), *rng.sample(HARMLESS, 3)]
        rng.shuffle(parts)
        cleaned, kinds = redact("\n".join(parts))
        assert token[-16:] not in cleaned
        assert frame.format(value) not in cleaned
        assert all(f"[REDACTED:{kind}]" in cleaned for kind in kinds)
        assert redact(cleaned) == (cleaned, [])


def test_a_jumble_of_syntax_is_stable_after_one_pass():
    rng = random.Random(28)
    pieces = [
        "password",
        "TOKEN",
        "密码",
        "://",
        "Bearer ",
        "[REDACTED:secret]",
        WORD,
        *"=:@\"' \n]",
    ]
    pieces += [token for _, token in tokens(rng)[:3]]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=12))
        cleaned, kinds = redact(text)
        assert bool(kinds) == (cleaned != text)
        assert redact(cleaned) == (cleaned, [])
