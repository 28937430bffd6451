-- The engine's own records, inside the shop's database. The shop's role can neither read nor change them.

create schema tillproof;
create schema tillproof_start;

-- No keys: a unique index here would make the shop's transactions wait for each other.
create table tillproof.written (relation oid not null);
create table tillproof.effects (
    id bigint generated always as identity,
    effect int not null,
    order_id text,
    direction int not null default 0,
    problem text,
    backend int not null default pg_backend_pid(),
    query text default current_query()
);
create table tillproof.watched (relation text not null, trigger name not null);

grant usage on schema tillproof to tillproof;
grant insert on tillproof.effects to tillproof;

create function tillproof.note_write() returns trigger
language plpgsql security definer set search_path = pg_catalog as $$
begin
    insert into tillproof.written values (tg_relid);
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
begin
    for shop in select * from tillproof.shop_tables where columns is not null loop
        execute format('create table tillproof_start.%I as select %s from only %s', shop.relation, shop.columns, shop.name);
        execute format('create trigger tillproof_write after insert or update or delete on %s
                        for each row execute function tillproof.note_write()', shop.name);
        execute format('create trigger tillproof_truncate after truncate on %s
                        execute function tillproof.note_write()', shop.name);
        insert into tillproof.watched values (shop.name, 'tillproof_write');
    end loop;
end $$;

-- Sequences are not rewound: ids that came round again would meet whatever the shop has cached under them.
create procedure tillproof.reset() language plpgsql set session_replication_role = replica as $$
declare
    shop record;
begin
    for shop in select * from tillproof.shop_tables where relation in (select relation from tillproof.written) loop
        execute format('delete from only %s', shop.name);
        execute format('insert into %s (%s) overriding system value select * from tillproof_start.%I',
                       shop.name, shop.columns, shop.relation);
    end loop;
    delete from tillproof.written;
    delete from tillproof.effects;
end $$;

-- The shop owns its tables, so it could otherwise switch our triggers off, write, and switch them on again.
create function tillproof.guard() returns event_trigger
language plpgsql security definer set search_path = pg_catalog as $$
begin
    if exists (
        select from tillproof.watched where not exists (
            select from pg_trigger
            where tgrelid = to_regclass(relation) and tgname = trigger and tgenabled = 'O'
              and tgfoid in (select oid from pg_proc where pronamespace = 'tillproof'::regnamespace)
        )
    ) then
        raise exception 'a table that tillproof observes cannot be dropped, renamed or have its triggers changed';
    end if;
end $$;
