-- Follows what the shop creates, alters and drops once it is observed. It is loaded after records.sql.

create table tillproof.original (object oid not null);
create table tillproof.redefinitions ();
-- Effects whose table the shop has yet to make. `firing` and `action` stand around its name in CREATE TRIGGER.
create table tillproof.awaited (
    name text not null,
    trigger name not null,
    firing text not null,
    action text not null,
    counts_inserts boolean not null
);

-- Names in the target mean what they mean to the shop.
create function tillproof.find(name text) returns regclass language sql set search_path from current as $$
    select coalesce(pg_catalog.to_regclass(pg_catalog.quote_ident(name)), pg_catalog.to_regclass(name))
$$;

create view tillproof.shop_schemas as
select oid, nspname from pg_namespace
where nspname !~ '^pg_' and nspname not in ('information_schema', 'tillproof', 'tillproof_start');

create view tillproof.objects as
select tableoid as catalog, oid as object, concat_ws(' ', relnamespace, relname, relrowsecurity, relispartition) as detail
    from pg_class where relnamespace in (select oid from tillproof.shop_schemas)
union all select tableoid, oid, concat_ws(' ', proname, prosrc, prosqlbody)
    from pg_proc where pronamespace in (select oid from tillproof.shop_schemas)
union all select tableoid, oid, typname::text
    from pg_type where typnamespace in (select oid from tillproof.shop_schemas)
union all select 'pg_namespace'::regclass::oid, oid, nspname::text from tillproof.shop_schemas;

create view tillproof.made as
select catalog, object, type, identity
from tillproof.objects, pg_identify_object(catalog, object, 0)
where object not in (select object from tillproof.original);

-- Differs whenever a definition does. It reads only the catalogs, so it waits for no lock.
create view tillproof.shape as
select md5(string_agg(part, ',' order by part)) from (
    select concat_ws(' ', object, detail) from tillproof.objects
    union all select concat_ws(' ', owner, detail) from (
        select attrelid, concat_ws(' ', attname, atttypid, atttypmod, attnotnull) from pg_attribute where attnum > 0
        union all select adrelid, concat_ws(' ', adnum, adbin) from pg_attrdef
        union all select greatest(conrelid, contypid), oid::text from pg_constraint
        union all select tgrelid, concat_ws(' ', oid, tgfoid, tgenabled) from pg_trigger
        union all select polrelid, concat_ws(' ', oid, polqual, polwithcheck) from pg_policy
        union all select ev_class, ev_action::text from pg_rewrite
        union all select enumtypid, enumlabel::text from pg_enum
    ) as details (owner, detail) where owner in (select object from tillproof.objects)
) as parts (part);

-- Tables go first, and take their indexes, sequences and row types with them.
create procedure tillproof.drop_what_was_made() language plpgsql set session_replication_role = replica as $$
declare
    made record;
begin
    for made in select * from tillproof.made order by type <> 'table', object loop
        begin
            execute format('drop %s if exists %s cascade', made.type, made.identity);
        exception when dependent_objects_still_exist or syntax_error then
            -- It goes with its owner, or else the shape shows that it is left.
        end;
    end loop;
end $$;

create view tillproof.triggers as
select tgrelid as relation, tgname as trigger, tgenabled = 'O' as is_on from pg_trigger
where tgfoid in (select oid from pg_proc where pronamespace = 'tillproof'::regnamespace);

create procedure tillproof.watch_new_tables() language plpgsql as $$
declare
    shop record;
begin
    for shop in
        select * from tillproof.shop_tables where relation not in (
            select object from tillproof.original
            union all select relation from tillproof.triggers where trigger = 'tillproof_write'
        )
    loop
        execute format('create trigger tillproof_write after insert or update or delete on %s
                        for each row execute function tillproof.note_write()', shop.name);
        -- CREATE TABLE AS wrote its rows before there was a trigger.
        insert into tillproof.written values (shop.relation);
    end loop;
    for shop in
        select awaited.*, oid::regclass as relation from tillproof.awaited join pg_class on oid = tillproof.find(name)
        where relkind in ('r', 'p') and relpersistence <> 't'
          and (oid, trigger) not in (select relation, trigger from tillproof.triggers)
    loop
        begin
            execute format('create trigger %I after %s on %s %s', shop.trigger, shop.firing, shop.relation, shop.action);
            if shop.counts_inserts and pg_relation_size(shop.relation) > 0 then
                insert into tillproof.effects (effect, problem)
                values (substring(shop.trigger from '\d+')::int, 'its table was made with rows in it, which no trigger saw');
            end if;
        exception when undefined_column then
            -- A later ALTER TABLE may add the column.
        end;
    end loop;
end $$;

-- It runs inside the shop's transaction, and reads nothing that another writes, so it fails no serializable one.
-- As a replica, its own CREATE TRIGGER does not call it again.
create function tillproof.guard() returns event_trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp set session_replication_role = replica as $$
begin
    -- The shop owns its tables, so it could otherwise switch our triggers off, write, and switch them on again.
    if exists (select from tillproof.triggers where not is_on) or exists (
        select from tillproof.watched where not exists (
            select from tillproof.triggers
            where triggers.relation = to_regclass(watched.relation) and triggers.trigger = watched.trigger
        )
    ) then
        raise exception 'a table that tillproof observes cannot be dropped, renamed or have its triggers changed';
    end if;
    call tillproof.watch_new_tables();
    insert into tillproof.redefinitions default values;
end $$;
