CREATE TABLE public.offchart_participants (
    number integer NOT NULL,
    pseudonym text NOT NULL,
    code_hash text NOT NULL,
    seeded_by text,
    consented_at double precision NOT NULL,
    active_at double precision NOT NULL
);
CREATE SEQUENCE public.offchart_participants_number_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.offchart_participants_number_seq OWNED BY public.offchart_participants.number;
CREATE TABLE public.offchart_study (
    id text NOT NULL
);
CREATE TABLE public.offchart_trials (
    participant integer NOT NULL,
    "position" integer NOT NULL,
    key text NOT NULL,
    item text,
    arms json NOT NULL,
    asked_rating integer,
    familiarity text,
    rating integer,
    listened double precision,
    replays integer,
    answered_at double precision
);
CREATE TABLE public.offchart_version (
    version_num character varying(32) NOT NULL
);
ALTER TABLE ONLY public.offchart_participants ALTER COLUMN number SET DEFAULT nextval('public.offchart_participants_number_seq'::regclass);
INSERT INTO public.offchart_participants VALUES (1, 'padc36490961d', '3ba3f5f43b92602683c19aee62a20342b084dd5971ddd33808d81a328879a547', 'favorites', 1798314988.6655653, 1798314988.8689606);
INSERT INTO public.offchart_participants VALUES (2, 'p9e88b80aed40', 'bdb339768bc5e4fecbe55a442056919b2b325907d49bcbf3bf8de13781996a83', 'favorites', 1798314988.8868654, 1798314989.0831835);
INSERT INTO public.offchart_participants VALUES (3, 'p5d5f3fe44f00', 'cd93782b7fb95559de14f738b65988af85d41dc1565f7c7d1ed2d035665b519c', 'favorites', 1798314989.10223, 1798314989.2206705);
INSERT INTO public.offchart_study VALUES ('8e00d2d35dd0a85ac2826f5e8affaf53');
INSERT INTO public.offchart_trials VALUES (1, 1, 'b8fd95ee4920748fb5e607f5', 'item01', '["near-arm"]', NULL, 'unknown', 1, 0, 0, 1798314988.7272098);
INSERT INTO public.offchart_trials VALUES (1, 2, '7a0e4c60872ac38e5fbe8854', NULL, '[]', 2, 'unknown', 2, 0, 0, 1798314988.7558587);
INSERT INTO public.offchart_trials VALUES (1, 3, '375feb2b5339e64275f78101', 'item03', '["near-arm", "far-arm"]', NULL, 'unknown', 5, 0, 0, 1798314988.7852232);
INSERT INTO public.offchart_trials VALUES (1, 4, '5db10d6bbb94788f1e8caed2', 'item02', '["near-arm"]', NULL, 'unknown', 2, 0, 0, 1798314988.8128743);
INSERT INTO public.offchart_trials VALUES (1, 5, '782339d72ba6dedb7a5248c4', 'item10', '["far-arm"]', NULL, 'unknown', 4, 0, 0, 1798314988.8411276);
INSERT INTO public.offchart_trials VALUES (1, 6, '53967f5f26a95ad074d87829', 'item11', '["far-arm"]', NULL, 'unknown', 1, 0, 0, 1798314988.8689606);
INSERT INTO public.offchart_trials VALUES (2, 1, '014483b2474241b6a3a7b5e6', 'item03', '["near-arm"]', NULL, 'unknown', 1, 0, 0, 1798314988.940223);
INSERT INTO public.offchart_trials VALUES (2, 2, '7debe582e02e463ed72fc9b2', NULL, '[]', 1, 'song', 1, 0, 0, 1798314988.968323);
INSERT INTO public.offchart_trials VALUES (2, 3, '8c33d320f9ee25c7e75f79dc', 'item04', '["near-arm", "far-arm"]', NULL, 'unknown', 2, 0, 0, 1798314988.9971664);
INSERT INTO public.offchart_trials VALUES (2, 4, '7aef3fbec530bdbd2592104d', 'item11', '["far-arm"]', NULL, 'unknown', 5, 0, 0, 1798314989.0241723);
INSERT INTO public.offchart_trials VALUES (2, 5, '3a4df573796e840924c1c1df', 'item02', '["near-arm"]', NULL, 'unknown', 3, 0, 0, 1798314989.053139);
INSERT INTO public.offchart_trials VALUES (2, 6, '50cb108a491ade31874e811f', 'item12', '["far-arm"]', NULL, 'unknown', 1, 0, 0, 1798314989.0831835);
INSERT INTO public.offchart_trials VALUES (3, 4, '809afeb8aee25707b1d544e9', 'item12', '["far-arm"]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.offchart_trials VALUES (3, 5, '4a90614f0bef67872528a04d', 'item05', '["near-arm", "far-arm"]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.offchart_trials VALUES (3, 6, 'f60cbd66bb3c653b681bad55', 'item03', '["near-arm"]', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.offchart_trials VALUES (3, 1, '2a0579daa91c04315b739671', 'item04', '["near-arm"]', NULL, 'unknown', 1, 0, 0, 1798314989.160064);
INSERT INTO public.offchart_trials VALUES (3, 2, '89635077d24097143410c3d0', NULL, '[]', 1, 'unknown', 1, 0, 0, 1798314989.1895292);
INSERT INTO public.offchart_trials VALUES (3, 3, 'f2d60021471326ab57e966b8', 'item13', '["far-arm"]', NULL, 'unknown', 4, 0, 0, 1798314989.2206705);
INSERT INTO public.offchart_version VALUES ('1');
SELECT pg_catalog.setval('public.offchart_participants_number_seq', 3, true);
ALTER TABLE ONLY public.offchart_participants
    ADD CONSTRAINT offchart_participants_code_hash_key UNIQUE (code_hash);
ALTER TABLE ONLY public.offchart_participants
    ADD CONSTRAINT offchart_participants_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.offchart_participants
    ADD CONSTRAINT offchart_participants_pseudonym_key UNIQUE (pseudonym);
ALTER TABLE ONLY public.offchart_study
    ADD CONSTRAINT offchart_study_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.offchart_trials
    ADD CONSTRAINT offchart_trials_pkey PRIMARY KEY (participant, "position");
ALTER TABLE ONLY public.offchart_version
    ADD CONSTRAINT offchart_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.offchart_trials
    ADD CONSTRAINT offchart_trials_participant_fkey FOREIGN KEY (participant) REFERENCES public.offchart_participants(number) ON DELETE CASCADE;
