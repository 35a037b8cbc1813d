"""The one list of the network's inputs, in groups named after the functions of `rows.py`.

To add a feature, list its name here and assign `row.its_name` there.
"""

_GROUPS = {
    "clock": """
        turn phase night dusk dark_tonight last_cycle end_near
    """,
    "teams": """
        research coal_progress has_coal has_uranium enemy_research enemy_has_coal enemy_has_uranium
        coal_wait uranium_wait tiles enemy_tiles units enemy_units lead spare_tiles map_size
        wood_left coal_left uranium_left
    """,
    "economy": """
        open_forests shut_forests enemy_open_forests team_shortfall team_surplus team_supply
    """,
    "actor": """
        is_tile is_cart cooldown wood cargo full fuel endurance lasts_night place_in_stack stack
        in_city mining_here on_site
    """,
    "errands": """
        prize_size prize_fuel prize_lag prize_race dying_size dying_covered dying_slack needy_size
        needy_covered
    """,
    "new_clusters": """
        new_forest_appeal new_mine_appeal forest_stake mine_stake new_forest_worth new_forest_lag
        new_forest_race new_mine_worth new_mine_lag new_mine_race
    """,
    "ground": """
        forest site road wood_rate coal_rate uranium_rate mines coal_beside uranium_beside
        poorest_forest forest_at_risk richest_forest forest_at_cap
    """,
    "yield": """
        forest_lifetime regrowth exits mining_beyond
    """,
    "cluster": """
        cluster_size cluster_wood cluster_fuel cluster_gaps cluster_crowd cluster_enemies
        cluster_tiles cluster_enemy_tiles cluster_threat
    """,
    "way_out": """
        openness seals cluster_open cluster_outlets outlet_share
    """,
    "company": """
        friends_beside ready_beside cargo_beside enemies_beside threats_beside builders_beside
        friends_on friend_ready friend_cargo friend_fuel enemy_on
    """,
    "city": """
        own_tile tiles_beside enemy_tiles_beside tiles_diagonal map_edges joins_cities city_size
        city_upkeep city_lasts_turn city_lasts_night city_lasts_game city_spare_tonight
        city_spare_to_end city_share_to_end
    """,
    "city_prospects": """
        city_income city_supply city_forests city_outlook spoils_night spoils_game
    """,
    "routes": """
        new_forest_near new_forest_step new_mine_near new_mine_step wood_near wood_step
        rich_wood_near rich_wood_step coal_near coal_step uranium_near uranium_step mining_near
        mining_step unclaimed_near unclaimed_step city_near city_step safe_city_near safe_city_step
        dying_city_near dying_city_step needy_city_near needy_city_step big_city_near big_city_step
        enemy_near enemy_step resource_site_near resource_site_step snug_site_near snug_site_step
        fuelled_site_near fuelled_site_step
    """,
    "surroundings": """
        forests forests_slope minerals minerals_slope crowd crowd_slope enemy_crowd
        enemy_crowd_slope town town_slope enemy_town enemy_town_slope supply supply_slope
        far_forests far_forests_slope far_minerals far_minerals_slope far_crowd far_crowd_slope
        far_enemies far_enemies_slope far_need far_need_slope frontier frontier_slope
    """,
    "action": """
        move transfer build pillage study make_worker make_cart handed_over fills_receiver
        build_seals saves_night saves_game shelter_slack prize_slack new_forest_slack new_mine_slack
        fills_soon starves
    """,
}

FEATURE_NAMES = tuple(sorted(name for group in _GROUPS.values() for name in group.split()))
"""A row's columns. They are sorted, so that regrouping the list changes no network."""
