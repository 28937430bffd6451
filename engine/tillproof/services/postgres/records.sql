-- The engine's own records, inside the shop's database. The shop's role can neither read nor change them.

create schema tillproof;
create schema tillproof_start;

-- No keys: a unique index here would make the shop's transactions wait for each other.
create table tillproof.written (relation oid not null, was tid, became tid, old_row text, new_row text);
create table tillproof.large (relation oid not null, file oid not null);
create table tillproof.effects (
    id bigint generated always as identity,
    effect int not null,
    order_id text,
    direction int not null default 0,
    was jsonb,
    became jsonb,
    is_removal boolean not null default false,
    problem text,
    backend int not null default pg_backend_pid(),
    query text default current_query()
);
create table tillproof.watched (relation text not null, trigger name not null);

grant usage on schema tillproof to tillproof;
grant insert on tillproof.effects to tillproof;

-- Rows become text by format(), since a cast or to_jsonb() could run a function of the shop's as the superuser.
create function tillproof.note_write() returns trigger
language plpgsql security definer set search_path = pg_catalog as $$
begin
    insert into tillproof.written values (tg_relid, old.ctid, new.ctid, format('%s', old), format('%s', new));
    return null;
end $$;

create view tillproof.shop_tables as
select class.oid as relation, format('%I.%I', nspname, relname) as name, (
    select string_agg(quote_ident(attname), ', ' order by attnum)
    from pg_attribute where attrelid = class.oid and attnum > 0 and not attisdropped and attgenerated = ''
) as columns
from pg_class class join pg_namespace on pg_namespace.oid = relnamespace
where relkind = 'r' and relpersistence <> 't'
  and nspname not in ('pg_catalog', 'information_schema', 'tillproof', 'tillproof_start');

create procedure tillproof.remember_start() language plpgsql as $$
declare
    shop record;
    size bigint;
begin
    for shop in select * from tillproof.shop_tables where columns is not null loop
        execute format('create table tillproof_start.%I as select ctid as tillproof_at, %s from only %s',
                       shop.relation, shop.columns, shop.name);
        get diagnostics size = row_count;
        -- A small table is reloaded whole, which also keeps the order of its rows.
        if size > 100 then
            execute format('create index on tillproof_start.%I (tillproof_at)', shop.relation);
            insert into tillproof.large values (shop.relation, pg_relation_filenode(shop.relation));
        end if;
        execute format('create trigger tillproof_write after insert or update or delete on %s
                        for each row execute function tillproof.note_write()', shop.name);
        execute format('create trigger tillproof_truncate after truncate on %s
                        execute function tillproof.note_write()', shop.name);
        insert into tillproof.watched values (shop.name, 'tillproof_write');
    end loop;
end $$;

-- Takes out the rows that a run wrote, and puts back those of the start that it replaced.
create procedure tillproof.undo(saved oid, name text, columns text, was tid[], became tid[]) language plpgsql
set enable_seqscan = off as $$
declare
    lost tid[];
    place tid;
    back tid;
begin
    execute format('delete from only %s where ctid = any($1)', name) using became;
    execute format('select array(select ctid from tillproof_start.%I where tillproof_at = any($1) order by 1)', saved)
        into lost using was;
    foreach place in array lost loop
        execute format('insert into %s (%s) overriding system value
                        select %2$s from tillproof_start.%I where ctid = $1 returning ctid', name, columns, saved)
            into back using place;
        execute format('update tillproof_start.%I set tillproof_at = $2 where ctid = $1', saved) using place, back;
    end loop;
end $$;

create procedure tillproof.reload(saved oid, name text, columns text, is_large boolean) language plpgsql as $$
begin
    execute format('delete from only %s', name);
    execute format('insert into %s (%s) overriding system value select %2$s from tillproof_start.%I', name, columns, saved);
    if is_large then
        execute format('truncate tillproof_start.%I', saved);
        execute format('insert into tillproof_start.%I select ctid, %s from only %s', saved, columns, name);
        update tillproof.large set file = pg_relation_filenode(saved) where relation = saved;
    end if;
end $$;

-- Sequences are not rewound: ids that came round again would meet whatever the shop has cached under them.
create procedure tillproof.reset() language plpgsql set session_replication_role = replica as $$
declare
    shop record;
begin
    for shop in
        select name, relation, columns, file, was, became from tillproof.shop_tables join (
            select relation, array_agg(was) as was, array_agg(became) as became from tillproof.written group by 1
        ) as changed using (relation) left join tillproof.large using (relation)
    loop
        -- TRUNCATE, CLUSTER and some ALTERs make a new file, in which the places that we noted mean nothing.
        if shop.file = pg_relation_filenode(shop.relation) then
            call tillproof.undo(shop.relation, shop.name, shop.columns, shop.was, shop.became);
        else
            call tillproof.reload(shop.relation, shop.name, shop.columns, shop.file is not null);
        end if;
    end loop;
    delete from tillproof.written;
    delete from tillproof.effects;
end $$;
