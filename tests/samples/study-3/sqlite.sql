BEGIN TRANSACTION;
CREATE TABLE offchart_participants (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	pseudonym TEXT NOT NULL, 
	code_hash TEXT NOT NULL, 
	seeded_by TEXT, 
	consented_at DOUBLE NOT NULL, 
	active_at DOUBLE NOT NULL, second_go BOOLEAN DEFAULT 0 NOT NULL, prolific_id TEXT, 
	UNIQUE (pseudonym), 
	UNIQUE (code_hash)
);
INSERT INTO "offchart_participants" VALUES(1,'p99b13e0fa732','90a784f47584afc4ef0e71b07fd72aac4f8dfc310011662937cd641d1b2c0d97','invitation',1.79871691909691262247e+09,1.79871691917019844051e+09,0,NULL);
INSERT INTO "offchart_participants" VALUES(2,'p04320396aa3d','b0dbe9fd7b5fa87aa278b8ee25faeb7b70e014821c007c579d95698efc590a36','invitation',1.79871691918416595464e+09,1.79871691920720505717e+09,0,NULL);
CREATE TABLE offchart_sign_ins (
	hash TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (hash)
);
CREATE TABLE offchart_study (
	id TEXT NOT NULL, turns INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "offchart_study" VALUES('c6d4faf29f6013d2fc4b1a2e6e07c8c7',3);
CREATE TABLE offchart_trials (
	participant INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	item TEXT, 
	arms JSON NOT NULL, 
	asked_rating INTEGER, 
	familiarity TEXT, 
	rating INTEGER, 
	listened DOUBLE, 
	replays INTEGER, 
	answered_at DOUBLE, asked_familiarity TEXT, 
	PRIMARY KEY (participant, position), 
	FOREIGN KEY(participant) REFERENCES offchart_participants (number) ON DELETE CASCADE
);
INSERT INTO "offchart_trials" VALUES(1,1,'8512f1bc28ea0072539b32a1','item01','["near-arm"]',NULL,'unknown',4,0.0,0,1.79871691913456726078e+09,NULL);
INSERT INTO "offchart_trials" VALUES(1,2,'5237e1571596bbe59dc08bbf','item03','["near-arm", "far-arm"]',NULL,'unknown',2,0.0,0,1.79871691914503240581e+09,NULL);
INSERT INTO "offchart_trials" VALUES(1,3,'1868815a788ac52b4b8cccfa','item10','["far-arm"]',NULL,'unknown',5,0.0,0,1.79871691915365028383e+09,NULL);
INSERT INTO "offchart_trials" VALUES(1,4,'f02be5385e1fb0ab5c0e3702','item02','["near-arm"]',NULL,'unknown',3,0.0,0,1.79871691916188716883e+09,NULL);
INSERT INTO "offchart_trials" VALUES(1,5,'82826ba77454984e4bc38369','item11','["far-arm"]',NULL,'unknown',1,0.0,0,1.79871691917019844051e+09,NULL);
INSERT INTO "offchart_trials" VALUES(2,1,'34f9c9fa5026e9b5544e8d92','item07','["near-arm", "far-arm"]',NULL,'unknown',4,0.0,0,1.7987169191980614662e+09,NULL);
INSERT INTO "offchart_trials" VALUES(2,2,'6ebb752b70bd2b01236cbbf7','item06','["near-arm"]',NULL,'unknown',4,0.0,0,1.79871691920720505717e+09,NULL);
INSERT INTO "offchart_trials" VALUES(2,3,'82f9fc24f09865a662044528','item14','["far-arm"]',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "offchart_trials" VALUES(2,4,'0ae91140570656afc2579ee7','item15','["far-arm"]',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "offchart_trials" VALUES(2,5,'169fdf09685429ff1055976b','item05','["near-arm"]',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE offchart_used_ids (
	hash TEXT NOT NULL, 
	PRIMARY KEY (hash)
);
INSERT INTO "offchart_used_ids" VALUES('declined:8d6e884c310e37f712f99f213c4cd5c453aee3305534213f0063400e21a3e31a');
INSERT INTO "offchart_used_ids" VALUES('withdrew:c8d77d7936bc1cbbda6afdf955807262204ef60affba670262e374066ba98f59');
CREATE TABLE offchart_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT offchart_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "offchart_version" VALUES('2');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('offchart_participants',3);
COMMIT;
