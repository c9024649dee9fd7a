CREATE TABLE public.offchart_participants (
    number integer NOT NULL,
    pseudonym text NOT NULL,
    code_hash text NOT NULL,
    seeded_by text,
    consented_at double precision NOT NULL,
    active_at double precision NOT NULL,
    second_go boolean DEFAULT false NOT NULL,
    prolific_id text
);
CREATE SEQUENCE public.offchart_participants_number_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.offchart_participants_number_seq OWNED BY public.offchart_participants.number;
CREATE TABLE public.offchart_sign_ins (
    hash text NOT NULL,
    expires_at double precision NOT NULL
);
CREATE TABLE public.offchart_study (
    id text NOT NULL,
    turns integer DEFAULT 0 NOT NULL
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
    answered_at double precision,
    asked_familiarity text
);
CREATE TABLE public.offchart_used_ids (
    hash text NOT NULL
);
CREATE TABLE public.offchart_version (
    version_num character varying(32) NOT NULL
);
ALTER TABLE ONLY public.offchart_participants ALTER COLUMN number SET DEFAULT nextval('public.offchart_participants_number_seq'::regclass);
INSERT INTO public.offchart_participants VALUES (1, 'pc6c6b3b99806', '3ba3f5f43b92602683c19aee62a20342b084dd5971ddd33808d81a328879a547', 'favorites', 1798316094.582997, 1798316094.7765687, false, 'simulated0');
INSERT INTO public.offchart_participants VALUES (2, 'p82e5283530ac', 'bdb339768bc5e4fecbe55a442056919b2b325907d49bcbf3bf8de13781996a83', 'favorites', 1798316094.8054712, 1798316095.098696, true, 'simulated1');
INSERT INTO public.offchart_participants VALUES (3, 'p944f3f71b480', 'cd93782b7fb95559de14f738b65988af85d41dc1565f7c7d1ed2d035665b519c', 'favorites', 1798316095.1295075, 1798316095.2683027, false, 'simulated2');
INSERT INTO public.offchart_study VALUES ('ee65f4dc59f0fa64b738144f70725e78', 3);
INSERT INTO public.offchart_trials VALUES (1, 1, 'd20e2304fa69db6d42349652', 'item01', '["near-arm"]', NULL, 'unknown', 1, 0, 0, 1798316094.6595724, NULL);
INSERT INTO public.offchart_trials VALUES (1, 2, 'b66573ebdbcb3ad4860687e9', 'item03', '["near-arm", "far-arm"]', NULL, 'unknown', 3, 0, 0, 1798316094.6872802, NULL);
INSERT INTO public.offchart_trials VALUES (1, 3, '93f64f764635eacb60caa776', 'item10', '["far-arm"]', NULL, 'unknown', 5, 0, 0, 1798316094.7120736, NULL);
INSERT INTO public.offchart_trials VALUES (1, 4, '9b3f7b2df2c638ec68732c98', 'item02', '["near-arm"]', NULL, 'unknown', 2, 0, 0, 1798316094.7419145, NULL);
INSERT INTO public.offchart_trials VALUES (1, 5, '745dea8a63b16e1b4c331664', NULL, '[]', 5, 'unknown', 5, 0, 0, 1798316094.7595437, 'unknown');
INSERT INTO public.offchart_trials VALUES (1, 6, '291def255a11b33f9707b701', 'item11', '["far-arm"]', NULL, 'unknown', 1, 0, 0, 1798316094.7765687, NULL);
INSERT INTO public.offchart_trials VALUES (2, 1, '8370a31fc841d7a11d1d0c7e', 'item04', '["near-arm", "far-arm"]', NULL, 'unknown', 1, 0, 0, 1798316094.8470805, NULL);
INSERT INTO public.offchart_trials VALUES (2, 2, '2567da1a404fbc206bfc0863', 'item03', '["near-arm"]', NULL, 'unknown', 4, 0, 0, 1798316095.0223534, NULL);
INSERT INTO public.offchart_trials VALUES (2, 3, '488511f6ef2ea1e5b1466645', 'item11', '["far-arm"]', NULL, 'unknown', 2, 0, 0, 1798316095.0410335, NULL);
INSERT INTO public.offchart_trials VALUES (2, 4, '96f5223670408e7ab1f75fc1', NULL, '[]', 5, 'song', 5, 0, 0, 1798316095.0598576, 'unknown');
INSERT INTO public.offchart_trials VALUES (2, 5, 'b0bae7ee234c948cac803189', 'item12', '["far-arm"]', NULL, 'unknown', 3, 0, 0, 1798316095.078883, NULL);
INSERT INTO public.offchart_trials VALUES (2, 6, '6a2f5bd7fd3e973d80ecf602', 'item02', '["near-arm"]', NULL, 'unknown', 1, 0, 0, 1798316095.098696, NULL);
INSERT INTO public.offchart_trials VALUES (3, 4, 'ee3536fbc0c2b56ec2b31d23', 'item05', '["near-arm", "far-arm"]', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.offchart_trials VALUES (3, 5, 'ba4fe6b6a6f720e0638ae2bc', 'item03', '["near-arm"]', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.offchart_trials VALUES (3, 6, 'ec9bff13f1ef741531ed5254', NULL, '[]', 4, NULL, NULL, NULL, NULL, NULL, 'unknown');
INSERT INTO public.offchart_trials VALUES (3, 1, '2f85b4ba4b5d6a40e912a124', 'item04', '["near-arm"]', NULL, 'unknown', 1, 0, 0, 1798316095.1745064, NULL);
INSERT INTO public.offchart_trials VALUES (3, 2, '4120b5b64e82f1d8ab7fac08', 'item13', '["far-arm"]', NULL, 'unknown', 5, 0, 0, 1798316095.2102485, NULL);
INSERT INTO public.offchart_trials VALUES (3, 3, 'aabe47d2519cbcfc1efeb1de', 'item12', '["far-arm"]', NULL, 'unknown', 4, 0, 0, 1798316095.2683027, NULL);
INSERT INTO public.offchart_used_ids VALUES ('77a8ada82c4ad48d83db55a55aff014852f60121843ecbd02caf8a3ce2813fed');
INSERT INTO public.offchart_used_ids VALUES ('3bafff2fa6af53ce9b1f5fdc250c9d393a65480f27e7c50165ff3030e73eb381');
INSERT INTO public.offchart_used_ids VALUES ('b926a2fb023603939f8c84045a7a5766031354c507083bcf62920b5dbcb85758');
INSERT INTO public.offchart_version VALUES ('2');
SELECT pg_catalog.setval('public.offchart_participants_number_seq', 3, true);
ALTER TABLE ONLY public.offchart_participants
    ADD CONSTRAINT offchart_participants_code_hash_key UNIQUE (code_hash);
ALTER TABLE ONLY public.offchart_participants
    ADD CONSTRAINT offchart_participants_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.offchart_participants
    ADD CONSTRAINT offchart_participants_pseudonym_key UNIQUE (pseudonym);
ALTER TABLE ONLY public.offchart_sign_ins
    ADD CONSTRAINT offchart_sign_ins_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.offchart_study
    ADD CONSTRAINT offchart_study_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.offchart_trials
    ADD CONSTRAINT offchart_trials_pkey PRIMARY KEY (participant, "position");
ALTER TABLE ONLY public.offchart_used_ids
    ADD CONSTRAINT offchart_used_ids_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.offchart_version
    ADD CONSTRAINT offchart_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.offchart_trials
    ADD CONSTRAINT offchart_trials_participant_fkey FOREIGN KEY (participant) REFERENCES public.offchart_participants(number) ON DELETE CASCADE;
