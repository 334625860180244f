//! What every backend must do. A backend runs the suite with [`conformance_suite!`].

pub(super) mod barriers;
pub(super) mod commits;
pub(super) mod driver;
pub(super) mod entries;
pub(super) mod purge;
pub(super) mod reads;
pub(super) mod upkeep;

/// Makes a test of each rule. `$open()` gives a fresh `Driver`, and a guard that outlives it.
macro_rules! conformance_suite {
    ($(#[$attribute:meta])? $open:path) => {
        $crate::backend::conformance::conformance_suite!([$(#[$attribute])?] $open;
            barriers::only_holders_and_its_own_job_pass_a_barrier,
            barriers::a_write_that_races_a_barrier_is_visible_by_then_or_refused,
            barriers::after_an_erasure_only_older_requests_are_refused,
            commits::one_failed_condition_stops_the_whole_commit,
            commits::a_revision_is_never_reused,
            commits::a_lock_change_makes_no_version,
            commits::time_rises_though_the_clock_goes_back,
            commits::a_resent_commit_applies_once,
            commits::a_straggler_is_not_applied,
            commits::one_of_many_racing_commits_wins,
            commits::splices_apply_to_their_revision,
            commits::a_commit_in_doubt_that_never_arrived_is_judged_afresh,
            commits::a_resent_commit_is_not_refused_by_its_own_effect,
            commits::a_watch_ends_when_its_lock_is_released,
            commits::a_watch_ends_when_a_letter_comes_for_its_lease,
            entries::a_span_is_listed_and_counted_from_either_end,
            entries::counts_stay_exact_while_entries_come_and_go,
            entries::a_timed_entry_ends_and_compaction_drops_it,
            entries::a_copy_keeps_the_end_of_a_timed_entry,
            purge::a_purge_takes_all_of_the_selected_keys_and_nothing_else,
            purge::a_purge_leaves_links_that_name_nobody,
            purge::a_purged_key_starts_afresh_with_a_new_revision,
            reads::every_version_is_found_by_number_and_time,
            reads::history_honours_range_order_and_limit,
            reads::scans_are_ordered_and_counted,
            reads::a_lease_entry_lapses,
            upkeep::a_pin_needs_its_version_and_changes_no_revision,
            upkeep::retention_spares_pins_and_says_what_has_expired,
            upkeep::a_copy_answers_as_its_original_does
        );
    };
    ($attributes:tt $open:path; $($topic:ident::$rule:ident),*) => {
        $($crate::backend::conformance::conformance_suite!(@one $attributes $open; $topic::$rule);)*
    };
    (@one [$(#[$attribute:meta])?] $open:path; $topic:ident::$rule:ident) => {
        #[test]
        $(#[$attribute])?
        fn $rule() {
            let (_guard, driver) = $open();
            $crate::backend::conformance::$topic::$rule(&driver);
        }
    };
}

pub(super) use conformance_suite;
