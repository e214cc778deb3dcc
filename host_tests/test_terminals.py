"""Two terminals of one host are two agents, though Codex gives both one `brain mcp`."""

from tests.harness import eventually


def test_leases_hold_both_ways_and_end_with_their_own_terminal(host, user, shop):
    first, second = host.open(shop), host.open(shop)
    first_name = first.lease("cart.py")
    second.is_denied("cart.py", first_name)
    second_name = second.lease("tax.py")
    assert first_name != second_name
    assert not second.call("lock_acquire", filePath="cart.py")["success"]
    assert not first.call("lock_release", filePath="tax.py")["success"]
    first.edits("cart.py")
    first.is_denied("tax.py", second_name)
    second.edits("tax.py")
    second.is_denied("cart.py", first_name)

    first.close()
    eventually(lambda: user.leased(shop) == ["tax.py"], 10)
    second.edits("cart.py")
    second.edits("tax.py")
    host.open(shop).is_denied("tax.py", second_name)


def test_the_commit_guard_tells_them_apart(host, user, shop):
    user.brain("install", "--git", cwd=shop)
    first, second = host.open(shop), host.open(shop)
    first_name, second_name = first.lease("cart.py"), second.lease("tax.py")
    second.cannot_commit("cart.py", first_name)
    first.cannot_commit("tax.py", second_name)
    first.commits("cart.py")
    second.commits("tax.py")


def test_terminals_in_two_repositories_have_two_projects(host, user, shop):
    blog = user.repository(shop.parent / "blog")
    in_shop, in_blog = host.open(shop), host.open(blog)
    in_shop.call("remember", content="The shop rounds half up.")
    in_blog.call("remember", content="The blog is static.")
    for folder, only in ((shop, "The shop rounds half up."), (blog, "The blog is static.")):
        assert [item["content"] for item in user.call(folder, "list")["items"]] == [only]
