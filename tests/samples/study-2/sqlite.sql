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
INSERT INTO "offchart_participants" VALUES(1,'p05984816885d','3ba3f5f43b92602683c19aee62a20342b084dd5971ddd33808d81a328879a547','favorites',1.79831609404882502558e+09,1.79831609422265410423e+09,0,'simulated0');
INSERT INTO "offchart_participants" VALUES(2,'pd64253dd32c9','bdb339768bc5e4fecbe55a442056919b2b325907d49bcbf3bf8de13781996a83','favorites',1.79831609424785923961e+09,1.79831609436245870589e+09,1,'simulated1');
INSERT INTO "offchart_participants" VALUES(3,'pf40477eb7fe5','cd93782b7fb95559de14f738b65988af85d41dc1565f7c7d1ed2d035665b519c','favorites',1.79831609438642334936e+09,1.79831609445987653734e+09,0,'simulated2');
CREATE TABLE offchart_sign_ins (
	hash TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (hash)
);
CREATE TABLE offchart_study (
	id TEXT NOT NULL, turns INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "offchart_study" VALUES('ee65f4dc59f0fa64b738144f70725e78',3);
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
INSERT INTO "offchart_trials" VALUES(1,1,'dcc1d6fa6b9f4f040473ea44','item01','["near-arm"]',NULL,'unknown',1,0.0,0,1.79831609414403104782e+09,NULL);
INSERT INTO "offchart_trials" VALUES(1,2,'f7bf7b61762e73778ed93abe','item03','["near-arm", "far-arm"]',NULL,'unknown',3,0.0,0,1.79831609416181421282e+09,NULL);
INSERT INTO "offchart_trials" VALUES(1,3,'b5a859dde29a22e0197dfe22','item10','["far-arm"]',NULL,'unknown',5,0.0,0,1.79831609417814421657e+09,NULL);
INSERT INTO "offchart_trials" VALUES(1,4,'32100daa0ebcb1d3c411f097','item02','["near-arm"]',NULL,'unknown',2,0.0,0,1.79831609419259476657e+09,NULL);
INSERT INTO "offchart_trials" VALUES(1,5,'691857d261de8eb79235f4a9',NULL,'[]',5,'unknown',5,0.0,0,1.79831609420799899104e+09,'unknown');
INSERT INTO "offchart_trials" VALUES(1,6,'1af219c0e01cd17720a8f9b3','item11','["far-arm"]',NULL,'unknown',1,0.0,0,1.79831609422265410423e+09,NULL);
INSERT INTO "offchart_trials" VALUES(2,1,'d0a1fd05e89daf21a9925a2e','item04','["near-arm", "far-arm"]',NULL,'unknown',1,0.0,0,1.79831609428053045265e+09,NULL);
INSERT INTO "offchart_trials" VALUES(2,2,'9990226b7a96f49b3a2905c3','item03','["near-arm"]',NULL,'unknown',4,0.0,0,1.79831609429640197758e+09,NULL);
INSERT INTO "offchart_trials" VALUES(2,3,'4ab39892d8c6be0b11a128a6','item11','["far-arm"]',NULL,'unknown',2,0.0,0,1.79831609431139087681e+09,NULL);
INSERT INTO "offchart_trials" VALUES(2,4,'25e9de2ef11b14db75301def',NULL,'[]',5,'song',5,0.0,0,1.79831609432724738115e+09,'unknown');
INSERT INTO "offchart_trials" VALUES(2,5,'883f5cc737facb7bbc429dba','item12','["far-arm"]',NULL,'unknown',3,0.0,0,1.79831609434424853329e+09,NULL);
INSERT INTO "offchart_trials" VALUES(2,6,'1334c9b6777778c1f3f27c29','item02','["near-arm"]',NULL,'unknown',1,0.0,0,1.79831609436245870589e+09,NULL);
INSERT INTO "offchart_trials" VALUES(3,1,'773d91ad2cf5716e0e9bb3bf','item04','["near-arm"]',NULL,'unknown',1,0.0,0,1.79831609442616224296e+09,NULL);
INSERT INTO "offchart_trials" VALUES(3,2,'ae1f3d12e20a21569613b37e','item13','["far-arm"]',NULL,'unknown',5,0.0,0,1.79831609444170308111e+09,NULL);
INSERT INTO "offchart_trials" VALUES(3,3,'4c0e71cbf9ccd0ecfc0b7dc8','item12','["far-arm"]',NULL,'unknown',4,0.0,0,1.79831609445987653734e+09,NULL);
INSERT INTO "offchart_trials" VALUES(3,4,'d0f8726769b0b8718a576002','item05','["near-arm", "far-arm"]',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "offchart_trials" VALUES(3,5,'6b36acd2e12be587ab3d00bd','item03','["near-arm"]',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "offchart_trials" VALUES(3,6,'de935853078749be1ce0f872',NULL,'[]',4,NULL,NULL,NULL,NULL,NULL,'unknown');
CREATE TABLE offchart_used_ids (
	hash TEXT NOT NULL, 
	PRIMARY KEY (hash)
);
INSERT INTO "offchart_used_ids" VALUES('77a8ada82c4ad48d83db55a55aff014852f60121843ecbd02caf8a3ce2813fed');
INSERT INTO "offchart_used_ids" VALUES('3bafff2fa6af53ce9b1f5fdc250c9d393a65480f27e7c50165ff3030e73eb381');
INSERT INTO "offchart_used_ids" VALUES('b926a2fb023603939f8c84045a7a5766031354c507083bcf62920b5dbcb85758');
CREATE TABLE offchart_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT offchart_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "offchart_version" VALUES('2');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('offchart_participants',3);
COMMIT;
