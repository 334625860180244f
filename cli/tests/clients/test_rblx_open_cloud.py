"""Every data store call of rblx-open-cloud. `.ci/open-cloud-clients` runs it."""

import os
import unittest

from rblxopencloud import Experience, Forbidden, HttpException, NotFound, PreconditionFailed
from rblxopencloud.datastore import DataStoreState

from redirect import redirect

redirect(os.environ["SERVER"])
GAME = Experience(1, os.environ["ADMIN_KEY"])


class Entries(unittest.TestCase):
    def test_set_get_increment_and_remove(self) -> None:
        store = GAME.get_datastore("py entries")
        save = {"coins": 2**63 - 1, "name": "Zoë", "items": []}
        written = store.set_entry("User_1/Profile/Mage", save, [1, 2], {"clan": "Wölfe"})
        value, info = store.get_entry("User_1/Profile/Mage")
        self.assertEqual((value, info.users, info.metadata), (save, [1, 2], {"clan": "Wölfe"}))
        self.assertEqual((info.version, info.updated), (written.version, written.created))

        store.increment_entry("visits", 5)
        value, info = store.increment_entry("visits", -2, [7], {"by": "ünit"})
        self.assertEqual((value, info.users, info.metadata), (3, [7], {"by": "ünit"}))
        store.remove_entry("visits")
        self.assertRaises(NotFound, store.get_entry, "visits")
        self.assertRaises(NotFound, store.remove_entry, "visits")

    def test_conditions(self) -> None:
        store = GAME.get_datastore("py conditions")
        first = store.set_entry("k", 1)
        second = store.set_entry("k", 2, previous_version=first.version)
        with self.assertRaises(PreconditionFailed) as stale:
            store.set_entry("k", 3, previous_version=first.version)
        assert stale.exception.info
        self.assertEqual((stale.exception.value, stale.exception.info.version), (2, second.version))
        self.assertRaises(PreconditionFailed, store.set_entry, "k", 3, exclusive_create=True)
        self.assertEqual(store.get_entry("k")[0], 2)

        # The client creates the entry twice, and the second fails.
        self.assertRaises(PreconditionFailed, store.set_entry, "new", 1, exclusive_create=True)
        self.assertEqual(store.get_entry("new")[0], 1)

    def test_versions(self) -> None:
        store = GAME.get_datastore("py versions")
        written = [store.set_entry("k", number) for number in range(105)]
        store.remove_entry("k")
        removal, *listed = store.list_versions("k")
        self.assertTrue(removal.deleted)
        self.assertEqual(listed, written[::-1])
        between = store.list_versions("k", after=written[3].created, before=written[4].created)
        self.assertEqual([version.get_value()[0] for version in between], [4, 3])
        self.assertRaises(NotFound, store.get_version, "k", "no such version")

        # The client drops the fraction of a second.
        store.set_entry("k", "back")
        later = written[0].created.replace(year=written[0].created.year + 4, microsecond=1)
        self.assertEqual(store.get_version("k", later)[0], "back")

    def test_keys_and_scopes(self) -> None:
        store, everywhere = GAME.get_datastore("py keys"), GAME.get_datastore("py keys", None)
        keys = [f"k{number:03}" for number in range(300)]
        for key in keys:
            store.set_entry(key, 0)
        everywhere.set_entry("eu/k299", 1)
        store.remove_entry("k000")
        self.assertEqual([listed.key for listed in store.list_keys()], keys[1:])
        self.assertEqual(len(list(store.list_keys("k00", show_deleted=True))), 10)
        scopes = [listed.scope for listed in everywhere.list_keys("k299")]
        self.assertEqual(scopes, ["global", "eu"])
        self.assertEqual(everywhere.get_entry("eu/k299")[0], 1)


class Stores(unittest.TestCase):
    def test_list_delete_undelete_and_snapshot(self) -> None:
        for name in ["py store a", "py store b"]:
            GAME.get_datastore(name).set_entry("k", name)
        store = GAME.get_datastore("py store a")
        store.delete()
        self.assertEqual([it.name for it in GAME.list_datastores("py store")], ["py store b"])
        deleted, _ = GAME.list_datastores("py store", show_deleted=True)
        self.assertEqual(deleted.state, DataStoreState.Deleted)
        assert deleted.expires_at and deleted.created_at
        self.assertAlmostEqual((deleted.expires_at - deleted.created_at).days, 30, delta=1)
        store.undelete()
        self.assertEqual(store.get_entry("k")[0], "py store a")

        (_, first), (is_new, second) = GAME.snapshot_datastores(), GAME.snapshot_datastores()
        self.assertEqual(is_new, first.date() != second.date())

    def test_keys_that_may_not(self) -> None:
        reader = Experience(1, os.environ["READ_KEY"]).get_datastore("py access")
        self.assertRaises(Forbidden, reader.set_entry, "k", 1)
        with self.assertRaisesRegex(HttpException, "API key is wrong"):
            Experience(1, "wrong").get_datastore("py access").get_entry("k")


class Ordered(unittest.TestCase):
    def test_every_call(self) -> None:
        wins = GAME.get_ordered_datastore("py wins")
        for score in range(1, 121):
            wins.set_entry(f"User {score}", score)
        self.assertEqual([row.value for row in wins.sort_keys()], list(range(120, 0, -1)))
        rows = wins.sort_keys(descending=False, min=3, max=4)
        self.assertEqual([row.key for row in rows], ["User 3", "User 4"])

        self.assertEqual(wins.set_entry("new", -5, exclusive_create=True), -5)
        self.assertRaises(PreconditionFailed, wins.set_entry, "new", 1, exclusive_create=True)
        wins.increment_entry("new", 2**62)
        self.assertEqual(wins.get_entry("new"), 2**62 - 5)
        wins.remove_entry("new")
        self.assertRaises(NotFound, wins.set_entry, "new", 1, exclusive_update=True)
        self.assertRaises(NotFound, wins.get_entry, "new")
