"""What an agent in one host is told, as it edits, about an agent in the other."""

BRANCH = "feature/vat-rates"


def test_a_denial_names_the_branch_and_unmerged_work_only_warns(host, other_host, user, shop):
    theirs, ours = other_host.open(user.worktree(shop, BRANCH)), host.open(shop)
    our_name, their_name = ours.lease("menu.py"), theirs.lease("tax.py")
    theirs.is_denied("menu.py", our_name)
    theirs.edits("cart.py")
    assert BRANCH in ours.is_denied("tax.py", their_name)
    assert BRANCH not in ours.edits("menu.py")
    warning = ours.edits("cart.py")
    assert BRANCH in warning and their_name in warning


def test_a_later_edit_brings_only_the_notes_that_are_new(host, user, shop):
    old, new = "Totals are kept in cents.", "Discounts apply before tax."
    hand_over = "The coupon branch is half done."
    terminal = host.open(shop)
    terminal.say("Hello.")
    user.call(shop, "remember", content=old, files=["cart.py"])
    assert old in terminal.edits("cart.py")
    user.teammate_leases(shop, "cart.py")
    terminal.is_denied("cart.py", "teammate")
    user.call(shop, "remember", content=new, files=["cart.py"])
    user.call(shop, "lock_release", filePath="cart.py", note=hand_over)
    told = terminal.edits("cart.py")
    assert new in told and hand_over in told and old not in told
    assert "brain-context" not in terminal.edits("cart.py")


def test_an_automatic_lease_ends_at_the_commit(host_name, other_host, user, shop):
    user.env["BRAIN_AUTO_LEASE"] = "true"
    user.brain("install", "--git", cwd=shop)
    ours, theirs = user.installed(host_name).open(shop), other_host.open(shop)
    our_name, their_name = ours.lease("menu.py"), theirs.lease("tax.py")
    ours.is_denied("tax.py", their_name)
    ours.edits("cart.py")
    theirs.is_denied("cart.py", our_name)
    ours.commits("cart.py")
    ours.commits("menu.py")
    theirs.edits("cart.py")
    theirs.is_denied("menu.py", our_name)
