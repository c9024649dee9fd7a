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
INSERT INTO public.offchart_participants VALUES (1, 'pe99aafe2a257', '90a784f47584afc4ef0e71b07fd72aac4f8dfc310011662937cd641d1b2c0d97', 'invitation', 1798716919.5771, 1798716919.649382, false, NULL);
INSERT INTO public.offchart_participants VALUES (2, 'p904b4f840db8', 'b0dbe9fd7b5fa87aa278b8ee25faeb7b70e014821c007c579d95698efc590a36', 'invitation', 1798716919.6657333, 1798716919.693238, false, NULL);
INSERT INTO public.offchart_study VALUES ('c6d4faf29f6013d2fc4b1a2e6e07c8c7', 3);
INSERT INTO public.offchart_trials VALUES (1, 1, '5c56f32dcab39e88e485f25a', 'item01', '["near-arm"]', NULL, 'unknown', 4, 0, 0, 1798716919.6063843, NULL);
INSERT INTO public.offchart_trials VALUES (1, 2, 'c8b61653810f9c9358b36226', 'item03', '["near-arm", "far-arm"]', NULL, 'unknown', 2, 0, 0, 1798716919.618019, NULL);
INSERT INTO public.offchart_trials VALUES (1, 3, 'aa2ab171d9d98800ac662646', 'item10', '["far-arm"]', NULL, 'unknown', 5, 0, 0, 1798716919.6285453, NULL);
INSERT INTO public.offchart_trials VALUES (1, 4, '6d96b6e9c33a63313f79fddd', 'item02', '["near-arm"]', NULL, 'unknown', 3, 0, 0, 1798716919.639326, NULL);
INSERT INTO public.offchart_trials VALUES (1, 5, 'd3379018b70ba4c4c6ac1d84', 'item11', '["far-arm"]', NULL, 'unknown', 1, 0, 0, 1798716919.649382, NULL);
INSERT INTO public.offchart_trials VALUES (2, 3, '817a21ceff6c66ff410eba56', 'item14', '["far-arm"]', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.offchart_trials VALUES (2, 4, '080170d8181564e823d3cf50', 'item15', '["far-arm"]', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.offchart_trials VALUES (2, 5, 'd2deb3dba2eebaf484b91e58', 'item05', '["near-arm"]', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.offchart_trials VALUES (2, 1, '77de52055bbaabaef2481602', 'item07', '["near-arm", "far-arm"]', NULL, 'unknown', 4, 0, 0, 1798716919.682683, NULL);
INSERT INTO public.offchart_trials VALUES (2, 2, '9d870d86f1853ba83c6f25d3', 'item06', '["near-arm"]', NULL, 'unknown', 4, 0, 0, 1798716919.693238, NULL);
INSERT INTO public.offchart_used_ids VALUES ('declined:8d6e884c310e37f712f99f213c4cd5c453aee3305534213f0063400e21a3e31a');
INSERT INTO public.offchart_used_ids VALUES ('withdrew:c8d77d7936bc1cbbda6afdf955807262204ef60affba670262e374066ba98f59');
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
