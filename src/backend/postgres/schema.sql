-- Format 1 of a vault in PostgreSQL. It is created in the schema that the search path names.
-- The rules for records are in Rust. These functions only check that what a client saw still holds.
-- Times are microseconds since 1970. docs/storage.md describes the blobs.

create table vault (
    format integer not null,
    id uuid not null,
    ageing bytea not null,
    -- The time of the newest commit whose lane has been forgotten.
    forgotten_through bigint,
    -- Whoever moves this on runs retention.
    next_pass bigint not null,
    last_pass bigint not null,
    last_full_pass bigint not null
);

-- One row for each key. Room is left in each page, so that a save need not touch the index.
create table heads (
    address bytea primary key,
    -- Random, and new with every change of the row. 0 stands for a key that holds nothing.
    stamp bigint not null default 0,
    -- The same, but new only when pins change or versions are dropped.
    tended bigint not null default 0,
    -- Null only inside a transaction that holds the key's place.
    head bytea,
    expired bytea,
    -- The time of a record's newest version.
    updated bigint,
    -- When a plain entry ends.
    lapses bigint
) with (fillfactor = 70);

create table versions (
    address bytea not null,
    number bigint not null,
    time bigint not null,
    -- Whether it rests on the row before.
    is_delta boolean not null,
    info bytea not null,
    body bytea not null,
    primary key (address, number)
);
create index on versions (address, time);
-- Bodies are compressed already.
alter table versions alter body set storage external;

-- Each lane's last commit, so that one that is sent again applies once.
create table lanes (
    client uuid not null,
    lane bigint not null,
    sequence bigint not null,
    time bigint not null,
    verdict bytea not null,
    primary key (client, lane)
) with (fillfactor = 50);

-- A store's totals are the sums over its shards, which keep connections from queueing on one row.
create table store_usage (
    store bytea not null,
    shard integer not null,
    keys bigint not null,
    deleted_keys bigint not null,
    bytes bigint not null,
    created bigint not null,
    updated bigint not null,
    primary key (store, shard)
) with (fillfactor = 50);

-- Always empty. See await_standby.
create table standby_probe (nothing boolean);

create type sent_commit as (
    place integer,
    client uuid,
    lane bigint,
    sequence bigint,
    in_doubt_since bigint,
    time bigint,
    verdict bytea,
    -- The stamp that the row of the barriers must have, if one could refuse it.
    seen_barriers bigint
);

create type sent_key as (
    -- Its commit's.
    place integer,
    address bytea,
    -- The stamp that it must have, if that matters.
    seen bigint,
    new_head heads,
    new_version versions,
    counted store_usage,
    -- What to tell watchers.
    topic text
);

-- A commit whose wait for the standby was cut short can be seen, but would not survive a failover.
-- This makes the transaction a writing one, whose own wait then covers all that it has seen.
-- It returns the time.
create function await_standby() returns bigint language plpgsql as $$
declare
    written tid;
begin
    if current_setting('synchronous_standby_names') <> '' then
        insert into standby_probe values (null) returning ctid into written;
        delete from standby_probe where ctid = written;
    end if;
    return (extract(epoch from clock_timestamp()) * 1000000)::bigint;
end $$;

-- Every write starts here. It locks keys in order, so that no two writers wait for each other, and
-- holds the places of those that have no row.
create function lock_keys(addresses bytea[]) returns void language plpgsql as $$
begin
    if not current_setting('fsync')::boolean then
        raise sqlstate 'PV001' using message = 'fsync is off, so no save would be durable';
    end if;
    insert into heads (address) select distinct a from unnest(addresses) a order by a
        on conflict (address) do update set stamp = 0 where false;
end $$;

create function count_usage(changes store_usage[]) returns void language plpgsql as $$
begin
    insert into store_usage as u
        select store, pg_backend_pid() % 64, sum(keys), sum(deleted_keys), sum(bytes),
            min(created), max(updated)
        from unnest(changes) where store is not null group by store order by store
    on conflict (store, shard) do update set
        keys = u.keys + excluded.keys,
        deleted_keys = u.deleted_keys + excluded.deleted_keys,
        bytes = u.bytes + excluded.bytes,
        created = least(u.created, excluded.created),
        updated = greatest(u.updated, excluded.updated);
end $$;

-- The newest version up to a number, after the versions that it rests on.
create function delta_chain(bytea, bigint) returns table (chain versions[]) language sql stable as $$
    select array_agg(v order by v.number) from versions v
    where v.address = $1 and v.number <= $2 and v.number >= (
        select w.number from versions w where w.address = $1 and w.number <= $2 and not w.is_delta
        order by w.number desc limit 1)
$$;

-- Applies each commit or none of it, and returns those that it did not apply: 'known' with the
-- verdict of an earlier attempt, 'forgotten', 'stale', or 'barriers' if those have changed. No two of
-- them share a key or a lane.
create function apply_commits(commits sent_commit[], sent sent_key[], barriers bytea)
returns table (skipped_place integer, why text, known bytea) language plpgsql as $$
declare
    addresses bytea[] := array(select k.address from unnest(sent) k);
    skipped integer[] := '{}';
begin
    -- A change of the barriers waits for the commits that have passed the old ones.
    if barriers = any (addresses) then
        perform pg_advisory_xact_lock('heads'::regclass::oid::bigint);
    elsif exists (select from unnest(commits) c where c.seen_barriers is not null) then
        perform pg_advisory_xact_lock_shared('heads'::regclass::oid::bigint);
    end if;
    perform lock_keys(addresses);

    for skipped_place, why, known in
        select c.place, case when l.sequence = c.sequence then 'known' else 'forgotten' end, l.verdict
        from unnest(commits) c
        left join lateral (select * from lanes where client = c.client and lane = c.lane limit 1) l
            on true
        where coalesce(l.sequence >= c.sequence,
            c.in_doubt_since <= (select forgotten_through from vault))
    loop
        skipped := skipped || skipped_place;
        return next;
    end loop;
    why := 'barriers';
    for skipped_place in
        select c.place from unnest(commits) c
        where c.place <> all (skipped)
            and c.seen_barriers <> coalesce((select stamp from heads where address = barriers), 0)
    loop
        skipped := skipped || skipped_place;
        return next;
    end loop;

    why := 'stale';
    for skipped_place in
        select distinct k.place from unnest(sent) k
        where k.place <> all (skipped)
            and k.seen <> (select h.stamp from heads h where h.address = k.address)
    loop
        skipped := skipped || skipped_place;
        return next;
    end loop;
    if skipped <> '{}' then
        perform await_standby();
        sent := array(select k from unnest(sent) k where k.place <> all (skipped));
    end if;

    insert into lanes as l
        select c.client, c.lane, c.sequence, c.time, c.verdict from unnest(commits) c
        where c.place <> all (skipped) order by c.client, c.lane
    on conflict (client, lane) do update
        set sequence = excluded.sequence, time = excluded.time, verdict = excluded.verdict
        where l.sequence < excluded.sequence;
    insert into heads
        select (k.new_head).* from unnest(sent) k where (k.new_head).stamp is not null
    on conflict (address) do update
        set stamp = excluded.stamp, tended = excluded.tended, head = excluded.head,
            updated = excluded.updated, lapses = excluded.lapses;
    delete from heads where address = any (addresses) and head is null;
    insert into versions
        select (k.new_version).* from unnest(sent) k where (k.new_version).number is not null;
    perform count_usage(array(select k.counted from unnest(sent) k));
    perform pg_notify(current_schema(), k.topic) from unnest(sent) k where k.topic is not null;
end $$;

-- Drops a run of one key's versions, and mends those on either side. It does nothing, and returns
-- false, if the key's pins, its earlier versions or its store's policy are not what the caller saw.
create function drop_versions(
    of_key bytea, seen_tended bigint, policy bytea, policy_stamp bigint,
    new_stamp bigint, new_expired bytea, first_number bigint, last_number bigint,
    before_number bigint, before_info bytea, after_row versions
) returns boolean language plpgsql as $$
declare
    still_holds boolean;
begin
    -- A drop that is lost is made again.
    perform set_config('synchronous_commit', 'off', true);
    perform lock_keys(array[of_key, policy]);
    still_holds := (select tended from heads where address = of_key) = seen_tended
        and (select stamp from heads where address = policy) = policy_stamp;
    if still_holds then
        delete from versions where address = of_key and number between first_number and last_number;
        update versions set info = before_info where address = of_key and number = before_number;
        update versions set is_delta = after_row.is_delta, info = after_row.info, body = after_row.body
            where address = of_key and number = after_row.number;
        update heads set stamp = new_stamp, tended = new_stamp, expired = new_expired
            where address = of_key;
    end if;
    delete from heads where address in (of_key, policy) and head is null;
    return still_holds;
end $$;
