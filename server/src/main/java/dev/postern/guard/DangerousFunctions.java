package dev.postern.guard;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The built-in and common extension functions whose side effects a rolled-back READ ONLY transaction does not prevent.
 * {@code ReadOnlyTest} asserts that every volatile built-in function is either listed here or known to be safe.
 */
public final class DangerousFunctions {
    public enum SideEffect {
        CHANGES_SETTINGS("changes settings", "set_config setseed", "set_limit isn_weak"),
        RUNS_SQL("runs SQL that Postern cannot inspect", """
                query_to_xml query_to_xmlschema query_to_xml_and_xmlschema cursor_to_xml cursor_to_xmlschema
                table_to_xml table_to_xmlschema table_to_xml_and_xmlschema schema_to_xml schema_to_xmlschema
                schema_to_xml_and_xmlschema database_to_xml database_to_xmlschema database_to_xml_and_xmlschema
                ts_rewrite ts_stat""", """
                crosstab crosstab2 crosstab3 crosstab4 connectby xpath_table hypopg_create_index"""),
        CONNECTS("uses other connections", "", """
                dblink dblink_exec dblink_connect dblink_connect_u dblink_disconnect dblink_open dblink_fetch
                dblink_close dblink_send_query dblink_get_result dblink_cancel_query postgres_fdw_disconnect
                postgres_fdw_disconnect_all pg_background_launch http http_get http_post http_put http_patch
                http_delete http_head invoke_lambda query_export_to_s3 table_import_from_s3 run_command_on_workers
                run_command_on_coordinator run_command_on_all_nodes run_command_on_shards run_command_on_placements
                run_command_on_colocated_placements master_run_on_worker citus_run_local_command
                citus_move_shard_placement citus_copy_shard_placement master_move_shard_placement
                master_copy_shard_placement rebalance_table_shards replicate_table_shards citus_rebalance_start
                citus_rebalance_stop citus_drain_node master_drain_node citus_split_shard_by_split_points
                isolate_tenant_to_new_shard citus_schema_move citus_create_restore_point recover_prepared_transactions
                create_distributed_table_concurrently pg_background_launch_v2 pg_background_submit_v2"""),
        USES_FILES("accesses the server's file system", """
                pg_read_file pg_read_file_old pg_read_binary_file pg_stat_file pg_ls_dir pg_ls_logdir pg_ls_waldir
                pg_ls_tmpdir pg_ls_archive_statusdir pg_ls_logicalmapdir pg_ls_logicalsnapdir pg_ls_replslotdir
                pg_ls_summariesdir lo_import lo_export""", """
                pg_file_write pg_file_rename pg_file_unlink pg_file_sync pg_file_read pg_logdir_ls xslt_process
                get_raw_page bt_page_items pg_get_wal_block_info"""),
        HOLDS_LOCKS("acquires or releases a session-level lock", """
                pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock pg_try_advisory_lock_shared
                pg_advisory_unlock pg_advisory_unlock_shared pg_advisory_unlock_all""", ""),
        WRITES("writes data", """
                lo_creat lo_create lo_from_bytea lo_put lo_truncate lo_truncate64 lo_unlink lowrite pg_notify
                pg_nextoid brin_summarize_new_values brin_summarize_range brin_desummarize_range
                gin_clean_pending_list pg_import_system_collations pg_extension_config_dump pg_clear_attribute_stats
                pg_clear_relation_stats pg_restore_attribute_stats pg_restore_relation_stats
                pg_restore_extended_stats pg_clear_extended_stats""", "heap_force_freeze heap_force_kill pg_truncate_visibility_map"),
        CONTROLS_SERVER("changes server state", """
                pg_cancel_backend pg_terminate_backend pg_reload_conf pg_rotate_logfile pg_rotate_logfile_old
                pg_log_backend_memory_contexts pg_promote pg_switch_wal pg_create_restore_point pg_backup_start
                pg_backup_stop pg_start_backup pg_stop_backup pg_wal_replay_pause pg_wal_replay_resume
                pg_log_standby_snapshot pg_stop_making_pinned_objects pg_create_logical_replication_slot
                pg_create_physical_replication_slot pg_copy_logical_replication_slot
                pg_copy_physical_replication_slot pg_drop_replication_slot pg_replication_slot_advance
                pg_sync_replication_slots pg_logical_emit_message pg_logical_slot_get_changes
                pg_logical_slot_get_binary_changes pg_logical_slot_peek_changes pg_logical_slot_peek_binary_changes
                pg_replication_origin_advance pg_replication_origin_create pg_replication_origin_drop
                pg_replication_origin_session_reset pg_replication_origin_session_setup
                pg_replication_origin_xact_reset pg_replication_origin_xact_setup pg_stat_reset pg_stat_reset_shared
                pg_stat_reset_slru pg_stat_reset_backend_stats pg_stat_reset_replication_slot
                pg_stat_reset_subscription_stats pg_stat_reset_single_function_counters
                pg_stat_reset_single_table_counters pg_enable_data_checksums pg_disable_data_checksums""", """
                pg_logfile_rotate pg_prewarm autoprewarm_dump_now autoprewarm_start_worker pg_buffercache_evict
                pg_buffercache_evict_all pg_buffercache_evict_relation pg_stat_statements_reset hypopg_drop_index
                hypopg_reset hypopg_reset_index hypopg_hide_index hypopg_unhide_index hypopg_unhide_all_indexes
                pg_buffercache_mark_dirty pg_buffercache_mark_dirty_relation pg_buffercache_mark_dirty_all
                pg_create_advice_stash pg_drop_advice_stash pg_set_stashed_advice pg_start_stash_advice_worker
                citus_stat_statements_reset citus_stat_counters_reset citus_stat_tenants_reset pg_stat_monitor_reset
                pg_stat_kcache_reset pg_qualstats_reset pg_wait_sampling_reset_profile pg_store_plans_reset""");

        private final String description;
        private final String builtInNames;
        private final String extensionNames;

        SideEffect(String description, String builtInNames, String extensionNames) {
            this.description = description;
            this.builtInNames = builtInNames;
            this.extensionNames = extensionNames;
        }

        /** A verb phrase that follows the function name in an error message. */
        public String getDescription() {
            return description;
        }
    }

    private static final Map<String, SideEffect> SIDE_EFFECTS_BY_NAME = new HashMap<>();

    /** Functions with non-transactional effects whose {@link SideEffect} is not irreversible in general. */
    private static final Set<String> NON_TRANSACTIONAL = Set.copyOf(splitNames("""
            setval setseed isn_weak hypopg_create_index lo_export pg_file_write pg_file_rename pg_file_unlink
            brin_summarize_new_values brin_summarize_range brin_desummarize_range gin_clean_pending_list
            heap_force_freeze heap_force_kill pg_truncate_visibility_map"""));

    static {
        for (SideEffect sideEffect : SideEffect.values()) {
            for (String name : splitNames(sideEffect.builtInNames + " " + sideEffect.extensionNames)) {
                SIDE_EFFECTS_BY_NAME.put(name, sideEffect);
            }
        }
    }

    private DangerousFunctions() {}

    /** Matches the unqualified name, because an extension can be installed in any schema. */
    public static Optional<SideEffect> findSideEffect(String function) {
        return function.startsWith("binary_upgrade_")
                ? Optional.of(SideEffect.CONTROLS_SERVER)
                : Optional.ofNullable(SIDE_EFFECTS_BY_NAME.get(function));
    }

    /** Whether a call can have an effect that a rollback does not undo. */
    static boolean isIrreversible(String function) {
        SideEffect sideEffect = findSideEffect(function).orElse(null);
        return sideEffect == SideEffect.CONNECTS
                || sideEffect == SideEffect.HOLDS_LOCKS
                || sideEffect == SideEffect.CONTROLS_SERVER
                || NON_TRANSACTIONAL.contains(function);
    }

    /** Whether {@code function} is listed as an extension function, as opposed to a built-in function. */
    static boolean isExtensionFunction(String function) {
        SideEffect sideEffect = SIDE_EFFECTS_BY_NAME.get(function);
        return sideEffect != null && splitNames(sideEffect.extensionNames).contains(function);
    }

    private static List<String> splitNames(String text) {
        return List.of(text.replace('\n', ' ').strip().split(" ", 0));
    }
}
