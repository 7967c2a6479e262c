package dev.postern.gate;

import java.util.Set;

/**
 * The functions and types of {@code pg_catalog} that the gate allows: those that depend only on their arguments, the
 * clock or random numbers. A name covers all its overloads, in every version from 13 to 18.
 */
final class AllowedBuiltIns {
    private static final String AGGREGATE_FUNCTIONS = """
            any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp every max
            min mode percentile_cont percentile_disc range_agg range_intersect_agg regr_avgx regr_avgy regr_count
            regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy stddev stddev_pop stddev_samp string_agg sum
            var_pop var_samp variance
            """;
    private static final String WINDOW_FUNCTIONS = """
            cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
            """;
    private static final String TEXT_FUNCTIONS = """
            ascii bit_count bit_length btrim casefold char_length character_length chr concat concat_ws convert
            convert_from convert_to crc32 crc32c decode encode format get_bit get_byte initcap is_normalized left length
            lower lpad ltrim md5 normalize octet_length overlay parse_ident position quote_ident quote_literal
            quote_nullable regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace
            regexp_split_to_array regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim set_bit
            set_byte sha224 sha256 sha384 sha512 split_part starts_with string_to_array string_to_table strpos substr
            substring to_ascii to_bin to_char to_hex to_number to_oct translate unistr upper pg_size_pretty pg_size_bytes
            hashtext hashtextextended
            """;
    private static final String MATH_FUNCTIONS = """
            abs acos acosd acosh asin asind asinh atan atan2 atan2d atand atanh cbrt ceil ceiling cos cosd cosh cot cotd
            degrees div erf erfc exp factorial floor gamma gcd lcm lgamma ln log log10 min_scale mod pi pow power
            radians random random_normal round scale sign sin sind sinh sqrt tan tand tanh trim_scale trunc width_bucket
            """;
    private static final String DATE_FUNCTIONS = """
            age clock_timestamp current_date current_time current_timestamp date_add date_bin date_part date_subtract
            date_trunc extract isfinite justify_days justify_hours justify_interval localtime localtimestamp make_date
            make_interval make_time make_timestamp make_timestamptz now overlaps statement_timestamp timeofday timezone
            to_date to_timestamp transaction_timestamp
            """;
    private static final String JSON_FUNCTIONS = """
            array_to_json json json_agg json_agg_strict json_array json_array_elements json_array_elements_text
            json_array_length json_arrayagg json_build_array json_build_object json_each json_each_text json_exists
            json_extract_path json_extract_path_text json_object json_object_agg json_object_agg_strict
            json_object_agg_unique json_object_agg_unique_strict json_object_keys json_objectagg json_populate_record
            json_populate_recordset json_query json_scalar json_serialize json_strip_nulls json_table json_to_record
            json_to_recordset json_typeof json_value jsonb_agg jsonb_agg_strict jsonb_array_elements
            jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object jsonb_contains jsonb_each
            jsonb_each_text jsonb_exists jsonb_exists_all jsonb_exists_any jsonb_extract_path jsonb_extract_path_text
            jsonb_insert jsonb_object jsonb_object_agg jsonb_object_agg_strict jsonb_object_agg_unique
            jsonb_object_agg_unique_strict jsonb_object_keys jsonb_path_exists jsonb_path_exists_tz jsonb_path_match
            jsonb_path_match_tz jsonb_path_query jsonb_path_query_array jsonb_path_query_array_tz jsonb_path_query_first
            jsonb_path_query_first_tz jsonb_path_query_tz jsonb_populate_record jsonb_populate_recordset jsonb_pretty
            jsonb_set jsonb_set_lax jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof row_to_json to_json
            to_jsonb jsonb_concat jsonb_contained jsonb_delete jsonb_delete_path
            """;
    private static final String ARRAY_FUNCTIONS = """
            array array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position
            array_positions array_prepend array_remove array_replace array_reverse array_sample array_shuffle array_sort
            array_to_string array_upper cardinality generate_series generate_subscripts trim_array unnest
            """;
    private static final String RANGE_FUNCTIONS = """
            datemultirange daterange int4multirange int4range int8multirange int8range isempty lower_inc lower_inf
            multirange nummultirange numrange range_merge tsmultirange tsrange tstzmultirange tstzrange upper_inc
            upper_inf
            """;
    private static final String TEXT_SEARCH_FUNCTIONS = """
            array_to_tsvector json_to_tsvector jsonb_to_tsvector numnode phraseto_tsquery plainto_tsquery querytree
            setweight strip to_tsquery to_tsvector ts_delete ts_filter ts_headline ts_rank ts_rank_cd tsquery_phrase
            tsvector_to_array websearch_to_tsquery
            """;
    private static final String OTHER_TYPE_FUNCTIONS = """
            abbrev area bound_box box broadcast center circle diagonal diameter enum_first enum_last enum_range family
            gen_random_uuid height host hostmask inet_merge inet_same_family isclosed isopen line lseg masklen netmask
            network npoints path pclose point polygon popen radius set_masklen slope uuid_extract_timestamp
            uuid_extract_version uuidv4 uuidv7 width
            """;
    private static final String CONDITIONS_AND_CASTS = """
            coalesce exists greatest grouping least nullif num_nonnulls num_nulls row bool bpchar cidr date float4 float8
            int2 int4 int8 interval money name numeric text time timestamp timestamptz timetz varchar
            """;

    static final Set<String> FUNCTIONS = splitNames(AGGREGATE_FUNCTIONS
            + WINDOW_FUNCTIONS
            + TEXT_FUNCTIONS
            + MATH_FUNCTIONS
            + DATE_FUNCTIONS
            + JSON_FUNCTIONS
            + ARRAY_FUNCTIONS
            + RANGE_FUNCTIONS
            + TEXT_SEARCH_FUNCTIONS
            + OTHER_TYPE_FUNCTIONS
            + CONDITIONS_AND_CASTS);

    /**
     * Excludes OID alias types such as {@code regclass}, whose input function looks up names in the catalog, and
     * {@code xml}, whose input function runs an XML parser.
     */
    static final Set<String> TYPES = splitNames("""
            bit bool box bpchar bytea char cidr circle date datemultirange daterange float4 float8 inet int2 int4
            int4multirange int4range int8 int8multirange int8range interval json jsonb jsonpath line lseg macaddr
            macaddr8 money name numeric nummultirange numrange path point polygon text time timestamp timestamptz timetz
            tsmultirange tsquery tsrange tstzmultirange tstzrange tsvector uuid varbit varchar
            """);

    static final Set<String> SAMPLING_METHODS = Set.of("bernoulli", "system");

    private AllowedBuiltIns() {}

    private static Set<String> splitNames(String text) {
        return Set.of(text.replace('\n', ' ').split(" ", 0));
    }
}
